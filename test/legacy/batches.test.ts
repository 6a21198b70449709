import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { legacy, open, send } from '../support/wire.ts'
import { rpc } from './support.ts'

const server = useServer('legacy')
const pings = (length) => Array.from({ length }, (_, id) => rpc(id, 'ping'))
const notification = { jsonrpc: '2.0', method: 'notifications/initialized' }
const march = () => legacy(server.url, { version: '2025-03-26' })

test('each request of a batch is answered by itself, in an array', async () => {
  const echo = rpc('a', 'tools/call', { name: 'echo', arguments: { text: 'x' } })
  const initialize = rpc('c', 'initialize', { protocolVersion: '2025-03-26' })
  const reply = await send(server.url, [echo, notification, rpc('b', 'absent'), 5, initialize])
  expect(JSON.parse(reply.text)).toMatchObject([
    { id: 'a', result: { content: [{ text: '{"text":"x"}' }] } },
    { id: 'b', error: { code: -32601 } },
    { error: { code: -32600 } },
    { id: 'c', error: { code: -32600 } },
  ])
  expect(JSON.parse((await send(server.url, pings(1))).text)).toHaveLength(1)
})

test('a batch at the limit is served, and one past it or an empty one is refused', async () => {
  expect((await send(server.url, pings(32))).messages).toHaveLength(32)
  for (const length of [33, 0]) {
    const { status, error } = await send(server.url, pings(length))
    expect([status, error.message]).toEqual([400, expect.stringContaining('limits.batchMessages')])
  }
})

test('a batch with no request is 202, or 400 if it cannot be taken', async () => {
  expect(await send(server.url, [notification, notification])).toMatchObject({
    status: 202,
    text: '',
  })
  expect((await send(server.url, [{ jsonrpc: '2.0', id: 1, result: {} }])).status).toBe(400)
})

test.each(['2025-06-18', '2025-11-25'])('%s has no batches', async (version) => {
  const { headers } = await legacy(server.url, { version })
  for (const left of ['mcp-session-id', 'mcp-protocol-version']) {
    const { status, error } = await send(server.url, pings(2), { ...headers, [left]: null })
    expect([status, error.message]).toEqual([400, expect.stringContaining('2025-03-26')])
  }
})

test('calls in a batch can ask, and be answered and cancelled in a batch', async () => {
  const { headers } = await march()
  const calls = [rpc(1, 'tools/call', { name: 'roots' }), rpc(2, 'tools/call', { name: 'sample' })]
  const reply = await open(server.url, calls, headers)
  const [question] = await reply.waitFor('roots/list')
  await reply.waitFor('sampling/createMessage')
  const answers = [
    { jsonrpc: '2.0', id: question.id, result: { roots: [] } },
    { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 2 } },
  ]
  expect((await send(server.url, answers, headers)).status).toBe(202)
  expect((await reply.ended).messages.filter(({ method }) => !method)).toMatchObject([
    { id: 1, result: { content: [{ text: '{"roots":[]}' }] } },
  ])
})
