import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import {
  ACKNOWLEDGED,
  callerOf,
  feeds,
  heard,
  hears,
  hubsOf,
  keysFor,
  timesWoken,
} from './support.ts'

const server = useServer('listen', {
  vars: keysFor(
    'first',
    'filter',
    'spelling',
    'ours',
    'theirs',
    'far',
    'asleep',
    'quiet',
    'none',
    'wide',
  ),
  options: { limits: { keepAliveMs: 1000 } },
  second: true,
})
const _meta = { 'io.modelcontextprotocol/subscriptionId': 1 }

test('the acknowledgement comes first, and no change after it is missed', async () => {
  const author = callerOf(server, 'first')
  let isBusy = true
  const noise = (async () => {
    while (isBusy) await author.touch('feed://busy')
  })()
  for (const uri of feeds(10)) {
    const stream = await callerOf(server, 'first').listen(['feed://busy', uri])
    await author.touch(uri)
    await expect.poll(() => heard(stream)).toContain(uri)
    expect(stream.messages[0]).toEqual({
      jsonrpc: '2.0',
      method: ACKNOWLEDGED,
      params: { _meta, notifications: { resourceSubscriptions: ['feed://busy', uri] } },
    })
  }
  isBusy = false
  await noise
})

test('a stream hears what it asked for and nothing else, under its own id', async () => {
  const caller = callerOf(server, 'filter')
  const stream = await caller.listen({
    promptsListChanged: true,
    toolsListChanged: false,
    resourceSubscriptions: ['feed://a', 'feed://a', 'unknown://a'],
  })
  await caller.call('relist')
  await stream.waitFor('notifications/prompts/list_changed')
  await caller.touch('feed://b', 'feed://ab', 'unknown://a', 'feed://a')
  await hears(stream, ['feed://a'])
  expect(stream.messages.map(({ params }) => params)).toEqual([
    { _meta, notifications: { promptsListChanged: true, resourceSubscriptions: ['feed://a'] } },
    { _meta },
    { _meta, uri: 'feed://a' },
  ])
})

test('a URI is heard as the listener spelt it, however the author escaped it', async () => {
  const caller = callerOf(server, 'spelling')
  const stream = await caller.listen(['feed://caf%C3%A9', 'feed://it%27s%22'])
  await caller.touch('feed://café', `feed://it's"`)
  await hears(stream, ['feed://caf%C3%A9', 'feed://it%27s%22'])
})

test('a change stays within its tenant, and within its subject if it names one', async () => {
  const uris = ['feed://ann', 'feed://ours', 'feed://end']
  const callers = [
    callerOf(server, 'ours'),
    callerOf(server, 'ours', { subject: 'bob' }),
    callerOf(server, 'theirs'),
  ]
  const [ann, bob, stranger] = await Promise.all(callers.map((caller) => caller.listen(uris)))
  await callers[1].call('touch', { uris: ['feed://ann'], subject: 'ann' })
  await callers[0].touch('feed://ours', 'feed://end')
  await callers[2].touch('feed://end')
  await hears(ann, uris)
  await hears(bob, ['feed://ours', 'feed://end'])
  await hears(stranger, ['feed://end'])
})

test('a change crosses from one isolate to another, both ways', async () => {
  const here = callerOf(server, 'far')
  const there = callerOf(server, 'far', { url: server.secondUrl })
  const streams = [await here.listen(feeds(2)), await there.listen(feeds(2))]
  await here.touch('feed://0')
  await there.touch('feed://1')
  await hears(streams, feeds(2))
})

test('a change reaches a stream whose hub has hibernated', async () => {
  const caller = callerOf(server, 'asleep')
  const stream = await caller.listen(feeds(3))
  const [hub] = await hubsOf(server, 'asleep')
  for (const [index, uri] of feeds(3).entries()) {
    await server.hibernate(hub)
    await caller.touch(uri)
    await hears(stream, feeds(index + 1))
  }
  expect(await timesWoken(server, hub)).toBe(4)
})

test('a quiet stream gets keep-alives', async () => {
  const stream = await callerOf(server, 'quiet').listen(['feed://a'])
  await expect.poll(() => stream.keepAlives).toBeGreaterThanOrEqual(2)
  expect(stream.messages).toHaveLength(1)
})

test.each([{}, { toolsListChanged: false }, { resourceSubscriptions: ['unknown://a'] }])(
  'a listen for nothing is acknowledged and completed, with no hub: %j',
  async (filter) => {
    const stream = await (await callerOf(server, 'none').listen(filter)).ended
    expect(stream.messages).toMatchObject([
      { method: ACKNOWLEDGED },
      { id: 1, result: { resultType: 'complete', _meta } },
    ])
    expect(stream.messages[0].params.notifications).toEqual({})
    expect(await hubsOf(server, 'none')).toEqual([])
  },
)

test.each([
  [undefined, 'notifications'],
  [{ toolsListChanged: 'yes' }, 'notifications.toolsListChanged'],
  [{ resourceSubscriptions: 'feed://a' }, 'notifications.resourceSubscriptions'],
  [feeds(257), 'limits.listenUris'],
  [[`feed://${'a'.repeat(2042)}`], 'limits.uriLength'],
])('a filter that cannot be served is refused by name: case %#', async (filter, name) => {
  const { error, isStream } = await callerOf(server, 'none').listen(filter)
  expect(isStream).toBe(false)
  expect(error).toMatchObject({ code: -32602, message: expect.stringContaining(name) })
})

test('a stream can listen to the most URIs, each of the greatest length', async () => {
  const caller = callerOf(server, 'wide')
  const uris = feeds(256).map((uri) => uri.padEnd(2048, 'x'))
  const stream = await caller.listen(uris)
  await caller.touch(...uris)
  await hears(stream, uris)
})
