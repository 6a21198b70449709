import { expect, test } from 'vitest'
import { startServer, useServer } from '../support/server.ts'
import {
  callerOf,
  feeds,
  heard,
  hears,
  hubsOf,
  keysFor,
  recordCalls,
  timesWoken,
} from './support.ts'

const server = useServer('listen', {
  vars: keysFor('small', 'growing', 'rush'),
  options: { limits: { shardListeners: 3 } },
})
const socketsOf = async (server, tenant) => {
  const hubs = await hubsOf(server, tenant)
  return Promise.all(hubs.map(async (hub) => (await server.inspect(hub)).sockets))
}

test('a small tenant costs one object', async () => {
  const before = (await server.woken()).length
  const caller = callerOf(server, 'small')
  const streams = await caller.listenMany(3, ['feed://a'])
  await caller.touch('feed://a')
  await hears(streams, ['feed://a'])
  expect((await server.woken()).slice(before)).toMatchObject([{ className: 'Hub' }])
})

test('a growing tenant spreads over shards, and no stream is dropped or moved', async () => {
  const caller = callerOf(server, 'growing')
  const connects = await recordCalls(server, 'fetch')
  const uris = feeds(10)
  const streams = []
  for (const uri of uris) {
    streams.push(await caller.listen(uris))
    await caller.touch(uri)
  }
  await expect.poll(() => streams.map(heard)).toEqual(uris.map((_, index) => uris.slice(index)))
  expect(await socketsOf(server, 'growing')).toEqual([3, 3, 3, 1])
  expect(await connects()).toHaveLength(10)
})

test('streams that arrive all at once overfill no shard', async () => {
  const caller = callerOf(server, 'rush')
  const streams = await Promise.all(Array.from({ length: 14 }, () => caller.listen(['feed://a'])))
  await caller.touch('feed://a')
  await hears(streams, ['feed://a'])
  expect(await socketsOf(server, 'rush')).toEqual([3, 3, 3, 3, 2])
})

test('a publish wakes only occupied shards, and an emptied shard is filled first', async () => {
  const limits = { shardListeners: 1, keepAliveMs: 200 }
  const server = await startServer('listen', { options: { limits } })
  const caller = callerOf(server)
  const [first, leaving, last] = await caller.listenMany(3, feeds(2))
  const [root, emptied, occupied] = await hubsOf(server)
  leaving.close()
  await expect.poll(async () => (await server.inspect(root)).rows.shards_v1).toBe(2)
  await server.hibernate(emptied)
  const wakes = await timesWoken(server, emptied)

  const deliveries = await recordCalls(server, 'deliver')
  await caller.touch('feed://0')
  await hears([first, last], ['feed://0'])
  expect((await deliveries()).map(({ id }) => id)).toEqual([root.id, occupied.id])
  expect(await timesWoken(server, emptied)).toBe(wakes)

  const newcomer = await caller.listen(feeds(2))
  await caller.touch('feed://1')
  await hears(newcomer, ['feed://1'])
  expect(await socketsOf(server)).toEqual([1, 1, 1])
})
