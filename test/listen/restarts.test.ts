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
  setFaults,
} from './support.ts'

const server = useServer('listen', {
  vars: keysFor('storm', 'racing', 'herd', 'overloaded', 'stale', 'behind'),
  options: { limits: { shardListeners: 10, retainedEvents: 100 } },
})
const DOWN = { error: { message: 'The hub is down.' } }

test('through abort after abort, every stream hears every change once and in order', async () => {
  const caller = callerOf(server, 'storm')
  const uris = feeds(36)
  const streams = await caller.listenMany(25, uris)
  const hubs = await hubsOf(server, 'storm')
  expect(hubs).toHaveLength(3)
  for (const [index, uri] of uris.entries()) {
    await caller.touch(uri)
    await server.crash(hubs[index % 3])
    if (index % 9 === 8) await hears(streams, uris.slice(0, index + 1))
  }
  expect(streams.filter(({ hasEnded }) => hasEnded)).toEqual([])
})

test('aborts that race with publishing and with listening lose nothing', async () => {
  const caller = callerOf(server, 'racing')
  const uris = feeds(15)
  const streams = await caller.listenMany(11, uris)
  const hubs = await hubsOf(server, 'racing')
  for (const [index, uri] of uris.entries()) {
    const [stream] = await Promise.all([
      caller.listen(uris.slice(index + 1).concat('feed://end')),
      caller.touch(uri),
      server.crash(hubs[index % 2]),
    ])
    streams.push(stream)
  }
  // A publish that was cut off is repeated, so a change can be announced twice.
  await expect
    .poll(() => streams.map((stream) => [...new Set(heard(stream))]))
    .toEqual(streams.map((_, index) => uris.slice(Math.max(0, index - 10))))
})

test('streams that lose their hub together come back at scattered times', async () => {
  const caller = callerOf(server, 'herd')
  await caller.listenMany(10, ['feed://a'])
  const [root] = await hubsOf(server, 'herd')
  const orders = new Set()
  for (let round = 0; round < 3; round++) {
    const connects = await recordCalls(server, 'fetch')
    const ours = async () => (await connects()).filter(({ id }) => id === root.id)
    await server.crash(root)
    await expect.poll(ours).toHaveLength(10)
    orders.add((await ours()).map(({ url }) => url).join())
  }
  // With a fixed wait they would come back in the order in which they were cut off, each time.
  expect(orders.size).toBe(3)
})

test('a root that dies before it has pushed a change pushes it afterwards', async () => {
  const limits = { shardListeners: 1, keepAliveMs: 200 }
  const server = await startServer('listen', { options: { limits } })
  const caller = callerOf(server)
  const [onRoot, onShard] = await caller.listenMany(2, ['feed://a'])
  const [root] = await hubsOf(server)
  // With no stream of its own, nothing but its alarm will wake the root.
  onRoot.close()
  await expect.poll(async () => (await server.inspect(root)).sockets).toBe(0)
  await setFaults(server, { deliver: DOWN })
  await caller.touch('feed://a')
  await server.crash(root)
  await setFaults(server)
  await hears(onShard, ['feed://a'])
})

test('open streams outwait an overloaded hub', async () => {
  const caller = callerOf(server, 'overloaded')
  const stream = await caller.listen(['feed://a'])
  const [root] = await hubsOf(server, 'overloaded')
  const joins = await recordCalls(server, 'join')
  await setFaults(server, { join: { error: { message: 'Overloaded.', overloaded: true } } })
  await server.crash(root)
  await caller.touch('feed://a')
  await expect.poll(async () => (await joins()).filter(({ id }) => id === root.id)).not.toEqual([])
  expect((await caller.listen(['feed://a'])).status).toBe(503)
  await setFaults(server)
  await hears(stream, ['feed://a'])
})

test('a cursor older than the retained events gives one notice per subscription', async () => {
  const caller = callerOf(server, 'stale')
  const stream = await caller.listen({ toolsListChanged: true, resourceSubscriptions: feeds(2) })
  const [root] = await hubsOf(server, 'stale')
  await setFaults(server, { fetch: { isHeld: true } })
  await server.crash(root)
  await caller.touch('feed://0', 'feed://0', 'feed://0', ...feeds(100, 'other'))
  await setFaults(server)
  await hears(stream, feeds(2))
  await caller.touch('feed://1')
  await hears(stream, [...feeds(2), 'feed://1'])
  expect(stream.of('notifications/tools/list_changed')).toHaveLength(1)
})

test('a burst larger than the retained events gives the same, on every shard', async () => {
  const caller = callerOf(server, 'behind')
  const streams = await caller.listenMany(11, feeds(2))
  await caller.touch('feed://0', ...feeds(100, 'other'))
  await hears(streams, feeds(2))
})

test('a stream that has missed very many changes is told once, and stays open', async () => {
  const server = await startServer('listen')
  const caller = callerOf(server)
  const stream = await caller.listen(feeds(2))
  await setFaults(server, { fetch: { isHeld: true } })
  await server.crash((await hubsOf(server))[0])
  await caller.touch(...Array(9000).fill('feed://0'))
  await setFaults(server)
  await hears(stream, feeds(2))
  await caller.touch('feed://1')
  await hears(stream, [...feeds(2), 'feed://1'])
})
