import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { textOf } from '../support/wire.ts'
import {
  callerOf,
  contentsOf,
  EMPTY,
  feeds,
  hears,
  hubsOf,
  keysFor,
  recordCalls,
  setFaults,
} from './support.ts'

const server = useServer('listen', {
  vars: keysFor('nobody', 'together', 'burst', 'failing', 'bounded'),
  options: { limits: { shardListeners: 1, retainedEvents: 100 } },
})
const sizes = async (calls) => (await calls()).map(({ size }) => size)

test('with nobody listening, a publish is one call that stores nothing', async () => {
  const publishes = await recordCalls(server, 'publish')
  await callerOf(server, 'nobody').touch('feed://a')
  const hubs = await hubsOf(server, 'nobody')
  expect(await sizes(publishes)).toEqual([1])
  expect(hubs).toHaveLength(1)
  expect(await contentsOf(server, hubs[0])).toEqual(EMPTY)
})

test('changes announced together reach the hub in one call', async () => {
  const caller = callerOf(server, 'together')
  const stream = await caller.listen(feeds(50))
  const publishes = await recordCalls(server, 'publish')
  await caller.touch(...feeds(50))
  await hears(stream, feeds(50))
  expect(await sizes(publishes)).toEqual([50])
})

test('changes that arrive while a shard is busy reach it in one batch, in order', async () => {
  const caller = callerOf(server, 'burst')
  const streams = await caller.listenMany(2, feeds(20))
  const deliveries = await recordCalls(server, 'deliver')
  await setFaults(server, { deliver: { isHeld: true } })
  for (const uri of feeds(20)) await caller.touch(uri)
  await setFaults(server)
  await hears(streams, feeds(20))
  expect((await sizes(deliveries)).toSorted()).toEqual([1, 1, 19, 19])
})

test('a publish that fails throws to the author', async () => {
  await setFaults(server, { publish: { error: { message: 'The disk is full.' } } })
  const caller = callerOf(server, 'failing')
  expect(textOf(await caller.call('insist'))).toBe('caught: The disk is full.')
  expect((await caller.call('touch', { uris: ['feed://a'] })).result.isError).toBe(true)
})

test('a publish that fails is logged if the author did not wait for it', async () => {
  await setFaults(server, { publish: { error: { message: 'Nobody is looking.' } } })
  expect(textOf(await callerOf(server, 'failing').call('relist'))).toBe('announced')
  await expect.poll(() => server.logs.join('\n')).toMatch(/"where":"notify".*Nobody is looking/)
})

test('a hub keeps no more than limits.retainedEvents', async () => {
  const caller = callerOf(server, 'bounded')
  await caller.listen(['feed://a'])
  for (let round = 0; round < 5; round++) await caller.touch(...feeds(70))
  const [root] = await hubsOf(server, 'bounded')
  expect((await server.inspect(root)).rows.events_v1).toBe(100)
})
