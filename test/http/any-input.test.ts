import * as fc from 'fast-check'
import { beforeAll, describe, expect, test, vi } from 'vitest'
import { useServer } from '../support/server.ts'
import { EVERYTHING, legacy, MODERN, modern, open, TASKS } from '../support/wire.ts'
import {
  anyHeaders,
  anyJson,
  legacyMessages,
  modernMessages,
  mutated,
  VERSIONS,
} from './messages.ts'

// For a longer search: FUZZ_SEED=2 FUZZ_SCALE=20
const seed = Number(process.env.FUZZ_SEED ?? 1)
const scale = Number(process.env.FUZZ_SCALE ?? 1)

const server = useServer('any-input')

const forAll = (runs, ...property) =>
  fc.assert(fc.asyncProperty(...property), { seed, numRuns: runs * scale })

const isId = (id) => typeof id === 'string' || Number.isSafeInteger(id)

async function expectWellFormed(body, headers) {
  const reply = await open(server.url, JSON.stringify(body), headers)
  if (reply.isStream && body?.method === 'subscriptions/listen') {
    await reply.waitFor('notifications/subscriptions/acknowledged')
    reply.close()
    return reply
  }
  const { status, messages, wasCutOff } = await reply.ended
  expect(JSON.stringify(messages)).not.toMatch(/-32603|Internal error/)
  expect([200, 202, 400, 403, 404, 406, 415]).toContain(status)
  expect(wasCutOff).toBeUndefined()
  const sent = [body].flat()
  if (status === 202) {
    expect(messages).toEqual([])
    expect(sent.filter((message) => message.method !== undefined && isId(message.id))).toEqual([])
    return reply
  }
  const responses = messages.filter(({ method }) => !method?.startsWith('notifications/'))
  if (Array.isArray(body)) expect(responses.length).toBeGreaterThan(0)
  else expect(responses).toHaveLength(1)
  for (const { jsonrpc, id, ...outcome } of responses) {
    expect(jsonrpc).toBe('2.0')
    if (outcome.result || id != null) expect(sent.map((message) => message?.id)).toContain(id)
    if (status === 200 && outcome.result) expect(outcome).toEqual({ result: expect.any(Object) })
    else
      expect(outcome).toEqual({
        error: expect.objectContaining({ code: expect.any(Number), message: expect.any(String) }),
      })
  }
  return reply
}

async function expectServed(message, headers) {
  const { status, error, result } = await expectWellFormed(message, headers)
  expect([status < 300, error, result?.isError], message.method).toEqual([
    true,
    undefined,
    undefined,
  ])
}

test('any JSON with any headers gets a well-formed answer', () =>
  forAll(150, fc.oneof(anyJson, fc.jsonValue()), anyHeaders, async (body, headers) => {
    await expectWellFormed(body, headers)
  }))

describe(MODERN, () => {
  let messages = []
  const headersOf = ({ method, params }) => {
    const name = params?.name ?? params?.taskId ?? params?.uri
    return {
      'mcp-protocol-version': MODERN,
      'mcp-method': typeof method === 'string' && /^[!-~]+$/.test(method) ? method : null,
      'mcp-name':
        typeof name === 'string' ? `=?base64?${Buffer.from(name).toString('base64')}?=` : null,
    }
  }

  beforeAll(async () => {
    const client = modern(server.url, { capabilities: { ...EVERYTHING, ...TASKS } })
    const { taskId } = (await client.call('job')).result
    const { requestState } = (await client.call('asking')).result
    const isAsking = async () =>
      (await client.request('tasks/get', { taskId })).result.inputRequests
    await vi.waitUntil(isAsking, { timeout: 30_000 })
    messages = modernMessages({ taskId, requestState })
  })

  test('a message with any part changed gets a well-formed answer', () =>
    forAll(700, mutated(messages), async (message) => {
      await expectWellFormed(message, headersOf(message))
    }))

  test('a message with any headers gets a well-formed answer', () =>
    forAll(150, fc.constantFrom(...messages), anyHeaders, async (message, headers) => {
      await expectWellFormed(message, { ...headersOf(message), ...headers })
    }))

  test('unchanged, every message is served', async () => {
    for (const message of messages) await expectServed(message, headersOf(message))
  })
})

describe.each(VERSIONS.slice(1))('%s', (version) => {
  const messages = legacyMessages(version)
  const body = fc.oneof(
    { weight: 6, arbitrary: mutated(messages) },
    { weight: 1, arbitrary: fc.array(fc.oneof(mutated(messages), anyJson), { maxLength: 4 }) },
  )

  test('a message or a batch with any part changed gets a well-formed answer in a session', async () => {
    const { headers } = await legacy(server.url, { version })
    await forAll(250, body, async (message) => {
      await expectWellFormed(message, headers)
    })
  })

  test('a message with any headers gets a well-formed answer', async () => {
    const session = fc.constantFrom({}, (await legacy(server.url, { version })).headers)
    await forAll(80, body, session, anyHeaders, async (message, own, headers) => {
      await expectWellFormed(message, { ...own, ...headers })
    })
  })

  test('unchanged, every message is served', async () => {
    const { headers } = await legacy(server.url, { version })
    for (const message of messages) await expectServed(message, headers)
  })
})

test('none of it was logged as a fault', () => {
  expect(server.logs.filter((line) => /errorId|Uncaught/.test(line))).toEqual([])
})
