import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { MODERN, modern, send, textOf } from '../support/wire.ts'
import { callBody, callHeaders, post } from './raw.ts'

const server = useServer('protocol', { vars: { MCP_ALLOWED_ORIGINS: 'https://app.example' } })
const echo = (headers) => modern(server.url).call('echo', { text: 'hi' }, {}, headers)
const rawEcho = (headers) =>
  post(server.url, { ...callHeaders('echo'), ...headers }, (request) =>
    request.end(callBody('echo', { text: 'hi' })),
  )

describe('Accept', () => {
  test.each([
    ['application/json', 'application/json'],
    ['text/event-stream', 'text/event-stream'],
    ['text/event-stream,application/json', 'application/json'],
    ['Application/JSON; charset=utf-8', 'application/json'],
    ['application/json;q=0, */*', 'text/event-stream'],
    ['text/html, */*;q=0.1', 'application/json'],
    ['text/*', 'text/event-stream'],
    ['', 'application/json'],
  ])('%j is answered as %s', async (accept, type) => {
    const reply = await echo({ accept })
    expect([reply.headers.get('content-type'), textOf(reply)]).toEqual([type, 'hi'])
  })

  test('may be left out', async () => {
    expect(await rawEcho()).toMatchObject({ status: 200, result: {} })
  })

  test('with neither type is 406', async () => {
    expect(await echo({ accept: 'text/html' })).toMatchObject({
      status: 406,
      error: { code: -32600 },
    })
  })

  test('of a listen must allow a stream', async () => {
    const client = modern(server.url, { headers: { accept: 'application/json' } })
    const { status, error } = await client.listen({ toolsListChanged: true })
    expect([status, error.message]).toEqual([406, expect.stringContaining('text/event-stream')])
  })

  test('of a stream alone keeps the status of a refusal', async () => {
    const reply = await echo({ accept: 'text/event-stream', 'mcp-name': 'other' })
    expect(reply).toMatchObject({ status: 400, error: { code: -32020 } })
  })
})

describe('Content-Type', () => {
  test.each([
    'application/json; charset=utf-8',
    'Application/JSON;charset="UTF-8"',
    'application/json, application/json',
  ])('%j is accepted', async (type) => {
    expect(textOf(await echo({ 'content-type': type }))).toBe('hi')
  })

  test.each(['text/plain', 'application/x-www-form-urlencoded', 'application/jsonl'])(
    '%j is 415',
    async (type) => {
      const { status, error } = await echo({ 'content-type': type })
      expect([status, error.message]).toEqual([415, expect.stringContaining(type)])
    },
  )
})

describe('the endpoint', () => {
  test.each(['/mcp/', '/mcp?from=config'])('is served at %s, with no redirect', async (path) => {
    const body = callBody('echo', { text: 'hi' })
    const reply = await post(server.origin + path, callHeaders('echo'), (request) =>
      request.end(body),
    )
    expect(reply).toMatchObject({ status: 200, result: {} })
  })

  test.each([MODERN, '2025-11-25', null])(
    'takes a notification of %s with 202 and no body',
    async (version) => {
      const notification = { jsonrpc: '2.0', method: 'notifications/anything' }
      const reply = await send(server.url, notification, { 'mcp-protocol-version': version })
      expect([reply.status, reply.text]).toEqual([202, ''])
    },
  )

  test.each(['GET', 'HEAD', 'DELETE', 'PUT'])('answers %s with 405', async (method) => {
    const reply = await send(server.url, undefined, { accept: 'text/event-stream' }, method)
    expect([reply.status, reply.headers.get('allow')]).toEqual([405, 'POST, OPTIONS'])
  })

  test('shows a handler the request without its body or its token', async () => {
    const sent = { authorization: 'Bearer secret', 'x-trace': 'kept' }
    const { result } = await modern(server.url).call('whoami', {}, {}, sent)
    expect(result.structuredContent).toMatchObject({
      hasBody: false,
      headers: { 'x-trace': 'kept' },
    })
    expect(result.structuredContent.headers).not.toHaveProperty('authorization')
  })
})

describe('in local mode', () => {
  test.each(['localhost', 'LOCALHOST:8787', '127.0.0.1:1', '[::1]:8787', 'app.localhost'])(
    'the Host %s is served',
    async (host) => {
      expect(await rawEcho({ host })).toMatchObject({ status: 200, result: {} })
    },
  )

  test.each(['mcp.example', 'localhost.example', '127.0.0.1.example', 'notlocalhost:8787'])(
    'the Host %s is 403, with the settings to choose from',
    async (host) => {
      const { status, error } = await rawEcho({ host })
      expect(status).toBe(403)
      for (const name of ['MCP_API_KEYS', 'MCP_OAUTH_ISSUER', 'MCP_PUBLIC'])
        expect(error.message).toContain(name)
    },
  )

  test.each(['http://localhost:6274', 'http://127.0.0.1', 'https://app.example'])(
    'a page at %s can read replies and refusals',
    async (origin) => {
      const replies = [
        await echo({ origin }),
        await echo({ origin, accept: 'text/event-stream' }),
        await echo({ origin, 'mcp-name': null }),
      ]
      expect(replies.map(({ status }) => status)).toEqual([200, 200, 400])
      for (const { headers } of replies) {
        expect(headers.get('access-control-allow-origin')).toBe(origin)
        expect(headers.get('access-control-expose-headers')).toMatch(
          /WWW-Authenticate.*Mcp-Session-Id/,
        )
      }
    },
  )

  test.each(['https://other.example', 'http://app.example', 'http://localhost.example', 'null'])(
    'a page at %s is 403',
    async (origin) => {
      for (const reply of [
        await echo({ origin }),
        await send(server.url, undefined, { origin }, 'OPTIONS'),
      ]) {
        expect([reply.status, reply.error.message]).toEqual([
          403,
          expect.stringContaining('MCP_ALLOWED_ORIGINS'),
        ])
        expect(reply.headers.has('access-control-allow-origin')).toBe(false)
      }
    },
  )
})

describe('on a server that needs a token', () => {
  const keys = { 'a-key-that-is-long-enough-to-use-0123': { subject: 'ci' } }
  const guarded = useServer('protocol', { vars: { MCP_API_KEYS: JSON.stringify(keys) } })

  test('a preflight needs none, and allows the Mcp-* headers', async () => {
    const origin = 'http://localhost:6274'
    const asked = {
      origin,
      'access-control-request-method': 'POST',
      'access-control-request-headers': 'mcp-param-region',
    }
    const { status, headers } = await send(guarded.url, undefined, asked, 'OPTIONS')
    expect([status, headers.get('access-control-allow-origin')]).toEqual([204, origin])
    expect(headers.get('access-control-allow-methods')).toContain('POST')
    expect(headers.get('access-control-allow-headers').toLowerCase().split(', ')).toEqual(
      expect.arrayContaining([
        'authorization',
        'mcp-protocol-version',
        'mcp-method',
        'mcp-name',
        'mcp-session-id',
        'mcp-param-region',
      ]),
    )
  })

  test('a client that is still uploading receives its 401', async () => {
    const text = 'x'.repeat(3 * 1024 * 1024)
    for (let attempt = 0; attempt < 4; attempt++) {
      expect((await modern(guarded.url).call('echo', { text })).status).toBe(401)
    }
  })
})
