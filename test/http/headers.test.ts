import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { modern } from '../support/wire.ts'

const server = useServer('protocol')
const base64 = (text) => `=?base64?${Buffer.from(text).toString('base64')}?=`

function expectMismatch({ status, messages }, header) {
  const error = { code: -32020, message: expect.stringMatching(new RegExp(header, 'i')) }
  expect({ status, messages }).toEqual({
    status: 400,
    messages: [{ jsonrpc: '2.0', id: 1, error }],
  })
}

describe('the standard headers', () => {
  const echo = (headers) => modern(server.url).call('echo', { text: 'hi' }, {}, headers)

  test.each([
    ['mcp-protocol-version', null],
    ['mcp-protocol-version', ''],
    ['mcp-protocol-version', '2025-11-25'],
    ['mcp-method', null],
    ['mcp-method', 'tools/list'],
    ['mcp-method', 'Tools/Call'],
    ['mcp-method', base64('tools/call')],
    ['mcp-name', null],
    ['mcp-name', 'value'],
    ['mcp-name', 'ECHO'],
    ['mcp-name', 'echo, echo'],
    ['mcp-name', base64('value')],
  ])('%s: %j is -32020 with 400', async (header, value) => {
    expectMismatch(await echo({ [header]: value }), header)
  })

  test.each([
    ['prompts/get', { name: 'plain' }],
    ['resources/read', { uri: 'docs://readme' }],
  ])('%s needs its Mcp-Name', async (method, params) => {
    for (const name of [null, 'other']) {
      expectMismatch(
        await modern(server.url).request(method, params, { 'mcp-name': name }),
        'Mcp-Name',
      )
    }
  })

  test.each([
    { 'mcp-name': base64('echo') },
    { 'mcp-param-unknown': '=?base64?not even this?=' },
    { 'mcp-session-id': 'stale', 'last-event-id': '7' },
  ])('%j changes nothing', async (headers) => {
    const reply = await echo(headers)
    expect(reply.result.content).toEqual([{ type: 'text', text: 'hi' }])
    expect(reply.headers.has('mcp-session-id')).toBe(false)
  })
})

describe('Mcp-Param-*', () => {
  const routed = (args, name, value) =>
    modern(server.url).call('routed', args, {}, { [`mcp-param-${name}`]: value })

  test.each([
    [{ region: 'us west' }, 'region', 'us west'],
    [{ region: '' }, 'region', ''],
    [{ region: '' }, 'region', base64('')],
    [{ region: 'Grüße, 世界' }, 'region', base64('Grüße, 世界')],
    [{ region: ' a\nb ' }, 'region', base64(' a\nb ')],
    [{ region: '\ufeffa' }, 'region', base64('\ufeffa')],
    [{ region: base64('a') }, 'region', base64(base64('a'))],
    [{ region: '=?BASE64?YQ==?=' }, 'region', '=?BASE64?YQ==?='],
    [{ region: '=?base64?YQ==' }, 'region', '=?base64?YQ=='],
    [{ region: null }, 'region', null],
    [{}, 'region', null],
    [{ shard: -7 }, 'shard', '-7'],
    [{ shard: 42 }, 'shard', '42.0'],
    [{ shard: 42 }, 'shard', base64('42')],
    [{ dry: false }, 'dry', 'false'],
    [{ target: { zone: 'b' } }, 'zone', 'b'],
  ])('%j agrees with %s: %j', async (args, name, value) => {
    expect((await routed(args, name, value)).result?.structuredContent).toEqual(args)
  })

  test.each([
    [{ region: 'eu' }, 'region', null],
    [{ region: 'eu' }, 'region', 'EU'],
    [{ region: '' }, 'region', null],
    [{ region: '' }, 'region', '=?base64?='],
    [{}, 'region', 'eu'],
    [{ region: null }, 'region', 'null'],
    [{ region: 'é' }, 'region', 'é'],
    [{ region: 'a' }, 'region', '=?base64?YQ?='],
    [{ region: 'a' }, 'region', '=?base64?Y Q==?='],
    [{ region: 'a' }, 'region', '=?base64?Y!==?='],
    [{ region: '\ufffd' }, 'region', '=?base64?/w==?='],
    [{ region: base64('a') }, 'region', base64('a')],
    [{ region: '42' }, 'region', '42.0'],
    [{ shard: 42 }, 'shard', '43'],
    [{ shard: 16 }, 'shard', '0x10'],
    [{ shard: 0 }, 'shard', ''],
    [{ dry: true }, 'dry', 'True'],
    [{ target: { zone: 'b' } }, 'zone', null],
    // The handler would get the zone, so a gateway has to have seen it.
    [{ target: '{"zone":"b"}' }, 'zone', null],
  ])('%j disagrees with %s: %j', async (args, name, value) => {
    expectMismatch(await routed(args, name, value), `Mcp-Param-${name}`)
  })
})
