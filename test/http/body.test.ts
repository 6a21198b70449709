import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { modern, send, textOf } from '../support/wire.ts'
import { callBody, callHeaders, post } from './raw.ts'

const LIMIT = 4 * 1024 * 1024

const server = useServer('protocol')
const headers = callHeaders('echo')

describe('a malformed body', () => {
  test.each(['', '{', '{"jsonrpc":"2.0",}', 'hello', '{}{}'])(
    '%j is -32700 with 400',
    async (text) => {
      const { status, messages } = await send(server.url, text, headers)
      const error = { code: -32700, message: expect.stringContaining('not JSON') }
      expect({ status, messages }).toEqual({ status: 400, messages: [{ jsonrpc: '2.0', error }] })
    },
  )

  test.each([
    [null, undefined, 'must be an object'],
    [7, undefined, 'must be an object'],
    [[], undefined, 'batches'],
    [[{ jsonrpc: '2.0', id: 1, method: 'tools/list' }], undefined, 'batches'],
    [{ id: 1, method: 'tools/list' }, 1, '"jsonrpc"'],
    [{ jsonrpc: 2, id: 'a', method: 'tools/list' }, 'a', '"jsonrpc"'],
    [{ jsonrpc: '2.0', id: 1 }, 1, '"method"'],
    [{ jsonrpc: '2.0', id: 1, method: 7 }, 1, '"method"'],
    [{ jsonrpc: '2.0', id: null, method: 'tools/list' }, undefined, '"id"'],
    [{ jsonrpc: '2.0', id: 1.5, method: 'tools/list' }, undefined, '"id"'],
    [{ jsonrpc: '2.0', id: {}, method: 'tools/list' }, undefined, '"id"'],
    [{ jsonrpc: '2.0', id: 1, result: {} }, 1, 'sends no responses'],
  ])('%j is -32600 with 400', async (body, id, cause) => {
    const { status, messages } = await send(server.url, JSON.stringify(body), headers)
    const error = { code: -32600, message: expect.stringContaining(cause) }
    expect({ status, messages }).toEqual({ status: 400, messages: [{ jsonrpc: '2.0', id, error }] })
  })
})

test.each([0, -1, '', '1', 'a"\n', Number.MAX_SAFE_INTEGER])(
  'the id %j comes back as it was sent',
  async (id) => {
    const { messages } = await send(server.url, callBody('echo', { text: '' }, id), headers)
    expect(messages).toMatchObject([{ id, result: {} }])
  },
)

describe('nesting', () => {
  // The message, its params and the arguments are the first three levels.
  const nested = (depth) =>
    callBody('value', { value: 'HERE' }).replace(
      '"HERE"',
      '['.repeat(depth - 3) + ']'.repeat(depth - 3),
    )

  test('at the limit is served', async () => {
    expect(textOf(await send(server.url, nested(64), callHeaders('value')))).toHaveLength(122)
  })

  test.each([65, 500_000])('%i deep is refused', async (depth) => {
    const { status, error } = await send(server.url, nested(depth), callHeaders('value'))
    expect([status, error.code]).toEqual([400, -32600])
    expect(error.message).toContain('64 deep (limits.jsonDepth)')
  })
})

const TOO_LARGE = {
  status: 413,
  error: { code: -32600, message: `The body is larger than ${LIMIT} bytes (limits.bodyBytes).` },
}

describe.each([
  ['with a Content-Length', (bytes) => ({ ...headers, 'content-length': bytes })],
  ['in chunks', () => ({ ...headers, 'transfer-encoding': 'chunked' })],
])('a body %s', (_, headersFor) => {
  const call = Buffer.from(callBody('echo', { text: '世界' }))
  const padded = (bytes) => Buffer.concat([call, Buffer.alloc(bytes - call.length, ' ')])
  const upload = (body) => post(server.url, headersFor(body.length), (request) => request.end(body))
  const served = { status: 200, result: { content: [{ text: '世界' }] } }

  test('is served at the limit', async () => {
    expect(await upload(padded(LIMIT))).toMatchObject(served)
  })

  test('is refused one byte past it', async () => {
    expect(await upload(padded(LIMIT + 1))).toMatchObject(TOO_LARGE)
  })

  test('is refused without waiting for its end', async () => {
    const reply = await post(server.url, headersFor(2 * LIMIT), (request) =>
      request.write(padded(LIMIT + 1)),
    )
    expect(reply).toMatchObject(TOO_LARGE)
  })

  test('is refused to a client that reads only once it has sent everything', async () => {
    const body = padded(2 * LIMIT)
    const reply = await post(
      server.url,
      headersFor(body.length),
      (request) => new Promise((resolve, reject) => request.on('error', reject).end(body, resolve)),
    )
    expect(reply).toMatchObject(TOO_LARGE)
  })

  test('may start with a byte order mark', async () => {
    expect(await upload(Buffer.concat([Buffer.from('\ufeff'), call]))).toMatchObject(served)
  })

  test('may be split inside a character', async () => {
    const cut = call.indexOf('世') + 1
    const reply = await post(server.url, headersFor(call.length), (request) =>
      request.write(call.subarray(0, cut), () => request.end(call.subarray(cut))),
    )
    expect(reply).toMatchObject(served)
  })
})

test('fetch receives the 413 while it is still uploading, and can go on', async () => {
  const client = modern(server.url)
  const text = 'x'.repeat(LIMIT)
  for (let attempt = 0; attempt < 4; attempt++) {
    expect(await client.call('echo', { text })).toMatchObject(TOO_LARGE)
    expect(textOf(await client.call('echo', { text: 'next' }))).toBe('next')
  }
})
