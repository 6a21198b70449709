import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { bundleFixture } from '../support/bundle.ts'
import { useServer } from '../support/server.ts'
import { callerOf, hears, hubsOf, keysFor } from './support.ts'

const scripts = {
  'entry.js': readFileSync(new URL('two-deploys.js', import.meta.url), 'utf8'),
  'older.js': (await bundleFixture('listen')).main,
  'newer.js': (await bundleFixture('listen-next')).main,
}
const modules = Object.entries(scripts).map(([path, contents]) => ({
  type: 'ESModule',
  path,
  contents,
}))
const server = useServer('listen', {
  vars: keysFor('restart', 'deploy', 'root-last'),
  options: { limits: { shardListeners: 1, keepAliveMs: 500 } },
  worker: { modules },
})

const TOOLS_CHANGED = 'notifications/tools/list_changed'
const FILTER = {
  toolsListChanged: true,
  promptsListChanged: true,
  resourcesListChanged: true,
  resourceSubscriptions: ['feed://a'],
}

async function deployTo(hub) {
  await fetch(`${server.origin}/upgrade/${hub.id}`, { method: 'POST' })
  await server.crash(hub)
}

const listsChanged = (stream) =>
  stream.messages.map(({ method }) => method).filter((method) => method.endsWith('list_changed'))

test('a restart with the same catalog announces no list', async () => {
  const caller = callerOf(server, 'restart')
  const streams = await caller.listenMany(2, FILTER)
  for (const hub of await hubsOf(server, 'restart')) await server.crash(hub)
  await caller.touch('feed://a')
  await hears(streams, ['feed://a'])
  expect(streams.map(listsChanged)).toEqual([[], []])
})

test('after a deploy, an open stream is told once of the list that changed, and hears on', async () => {
  const caller = callerOf(server, 'deploy')
  const stream = await caller.listen(FILTER)
  const [root] = await hubsOf(server, 'deploy')
  await deployTo(root)
  await stream.waitFor(TOOLS_CHANGED)
  await server.crash(root)
  await caller.touch('feed://a')
  await hears(stream, ['feed://a'])
  expect(listsChanged(stream)).toEqual([TOOLS_CHANGED])

  // An old Worker may still take a new stream, and may have served that client the old list.
  await (await caller.listen(FILTER)).waitFor(TOOLS_CHANGED)
})

test('so is a stream whose shard had the deploy before the root did', async () => {
  const caller = callerOf(server, 'root-last')
  const streams = await caller.listenMany(2, FILTER)
  const [root, shard] = await hubsOf(server, 'root-last')
  await deployTo(shard)
  await caller.touch('feed://a')
  await hears(streams, ['feed://a'])
  await deployTo(root)
  await expect.poll(() => streams.map(listsChanged)).toEqual([[TOOLS_CHANGED], [TOOLS_CHANGED]])
})

test('a hub understands the first release of the Worker, and closes a socket that falls silent', async () => {
  const said = await (await fetch(`${server.origin}/first-release/old`, { method: 'POST' })).json()
  const text = expect.any(String)
  const place = (seq) => ({
    cursor: { epoch: text, seq },
    digests: { tools: text, prompts: text, resources: text },
  })
  expect(said).toMatchObject({
    seat: { kind: 'joined', shard: 0, place: place(0), missed: [] },
    subscribed: {},
    joined: { kind: 'joined', shard: 0, place: place(1), missed: [{ seq: 1, topic: 'tools' }] },
    pong: 'pong',
    frame: { events: [{ seq: 2, topic: 'uri:feed://a' }] },
    place: place(2),
  })
})
