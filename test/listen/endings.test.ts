import { once } from 'node:events'
import { request } from 'node:http'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { describe, expect, onTestFinished, test } from 'vitest'
import { startServer, useServer } from '../support/server.ts'
import { MODERN } from '../support/wire.ts'
import {
  callerOf,
  contentsOf,
  EMPTY,
  feeds,
  heard,
  hears,
  hubsOf,
  keysFor,
  setFaults,
} from './support.ts'

describe('a stream that has had its time', () => {
  const server = useServer('listen', {
    vars: keysFor('official', 'together'),
    options: { limits: { streamMs: 3000, keepAliveMs: 200, shardListeners: 2 } },
  })

  test('ends as a drop, which the official client does not take for the final word', async () => {
    const caller = callerOf(server, 'official')
    const client = new Client(
      { name: 'test', version: '1' },
      { versionNegotiation: { mode: 'auto' } },
    )
    const requestInit = { headers: { authorization: `Bearer ${caller.token}` } }
    await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit }))
    onTestFinished(() => client.close())
    const uris = []
    client.setNotificationHandler('notifications/resources/updated', ({ params }) => {
      uris.push(params.uri)
    })
    const filter = { resourceSubscriptions: ['feed://a'] }
    expect(await (await client.listen(filter)).closed).toBe('remote')
    await client.listen(filter)
    await caller.touch('feed://a')
    await expect.poll(() => uris).toEqual(['feed://a'])
  })

  test('does not end with those that began with it, and leaves nothing in any hub', async () => {
    const caller = callerOf(server, 'together')
    const streams = await Promise.all(Array.from({ length: 16 }, () => caller.listen(['feed://a'])))
    await Promise.all(streams.map(({ ended }) => ended))
    // A stream's keep-alives count out its life by the server's own clock.
    expect(new Set(streams.map(({ keepAlives }) => keepAlives)).size).toBeGreaterThan(1)
    expect(streams.filter(({ wasCutOff, result }) => wasCutOff || result)).toEqual([])
    for (const hub of await hubsOf(server, 'together')) {
      await expect.poll(() => contentsOf(server, hub)).toEqual(EMPTY)
    }
  })
})

test('a stream ends after limits.streamEvents', async () => {
  const server = await startServer('listen', { options: { limits: { streamEvents: 5 } } })
  const caller = callerOf(server)
  const stream = await caller.listen(feeds(8))
  await caller.touch(...feeds(8))
  await stream.ended
  expect(heard(stream)).toEqual(feeds(5))
  expect(stream.result).toBeUndefined()
})

describe('with short keep-alives', () => {
  const limits = { keepAliveMs: 200, shardListeners: 2, streamsPerCaller: 4, unreadBytes: 200_000 }
  const server = useServer('listen', {
    vars: keysFor('leaving', 'unsaid', 'greedy', 'stuck'),
    options: { limits },
  })
  const holdsNoListener = async (tenant) => {
    const [root, ...shards] = await hubsOf(server, tenant)
    const rows = { seats_v1: 0, shards_v1: 0, listeners_v1: 0 }
    await expect.poll(() => server.inspect(root)).toMatchObject({ sockets: 0, rows })
    expect(shards).toHaveLength(1)
    await expect.poll(() => contentsOf(server, shards[0])).toEqual(EMPTY)
  }

  test('clients that vanish leave no socket and no row', async () => {
    for (const stream of await callerOf(server, 'leaving').listenMany(4, feeds(3))) stream.close()
    await holdsNoListener('leaving')
  })

  test('nor do they if their Worker never gets to say so, and the hubs were aborted', async () => {
    const streams = await callerOf(server, 'unsaid').listenMany(4, feeds(3))
    await setFaults(server, { leave: { error: { message: 'Lost on the way.' } } })
    for (const hub of await hubsOf(server, 'unsaid')) await server.crash(hub)
    for (const stream of streams) stream.close()
    await holdsNoListener('unsaid')
  })

  test('a caller holds no more than limits.streamsPerCaller, over all shards', async () => {
    const ann = callerOf(server, 'greedy')
    const replies = await Promise.all(Array.from({ length: 7 }, () => ann.listen(['feed://a'])))
    const { true: streams, false: refusals } = Object.groupBy(replies, ({ isStream }) => isStream)
    const refusal = { status: 429, error: { message: expect.stringContaining('streamsPerCaller') } }
    expect(refusals).toMatchObject([refusal, refusal, refusal])

    const bobs = await callerOf(server, 'greedy', { subject: 'bob' }).listen(['feed://a'])
    // A stream that comes back to its hub is not one more.
    for (const hub of await hubsOf(server, 'greedy')) await server.crash(hub)
    await ann.touch('feed://a')
    await hears([...streams, bobs], ['feed://a'])
    streams[0].close()
    await expect.poll(async () => (await ann.listen(['feed://a'])).status).toBe(200)
  })

  test('a reader that never reads is closed at the limit, and holds nobody else up', async () => {
    const caller = callerOf(server, 'stuck')
    const uri = 'feed://'.padEnd(2000, 'x')
    const stuck = await listenUnread(server.url, caller.token, uri)
    const reader = await caller.listen([uri])
    const [root] = await hubsOf(server, 'stuck')
    // The operating system buffers a few megabytes before the Worker sees any of it unread.
    let sent = 0
    while ((await server.inspect(root)).rows.seats_v1 === 2 && sent < 20_000) {
      await caller.touch(...Array(50).fill(uri))
      sent += 50
      await expect.poll(() => reader.messages.length, { interval: 2 }).toBe(sent + 1)
    }
    await expect
      .poll(() => server.inspect(root))
      .toMatchObject({ sockets: 1, rows: { seats_v1: 1 } })
    await caller.touch(uri)
    await expect.poll(() => reader.messages.length).toBe(sent + 2)

    let bytes = 0
    stuck.on('data', ({ length }) => {
      bytes += length
    })
    const [error] = await once(stuck, 'error')
    expect(error.code).toBe('ECONNRESET')
    expect(bytes).toBeLessThan(sent * uri.length * 1.1)
  })
})

test('in local mode a caller may hold any number of streams', async () => {
  const server = await startServer('listen', { options: { limits: { streamsPerCaller: 1 } } })
  const streams = await callerOf(server).listenMany(3, ['feed://a'])
  expect(streams.map(({ status }) => status)).toEqual([200, 200, 200])
})

/** Not through `fetch`, which reads ahead. */
async function listenUnread(url, token, uri) {
  const method = 'subscriptions/listen'
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    'mcp-protocol-version': MODERN,
    'mcp-method': method,
  }
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
  }
  const params = { _meta, notifications: { resourceSubscriptions: [uri] } }
  const sending = request(url, { method: 'POST', headers })
  onTestFinished(() => sending.destroy())
  sending.end(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }))
  const [response] = await once(sending, 'response')
  return response
}
