import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { RpcError } from '../../src/wire/errors.ts'
import { canonical, nestsDeeperThan, quote } from '../../src/wire/json.ts'
import { errorMessage, parseMessage, resultMessage } from '../../src/wire/jsonrpc.ts'

const forAll = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 1000 })

const json = fc.json().map((text) => JSON.parse(text))
const id = fc.oneof(fc.string({ unit: 'binary' }), fc.maxSafeInteger())
const often = (likely) => fc.oneof({ weight: 3, arbitrary: likely }, json)

test('a request or a notification is read as it was written', async () => {
  await forAll(id, fc.string(), json, (id, method, params) => {
    const notification = { jsonrpc: '2.0', method, params }
    expect(parseMessage(notification)).toEqual({ kind: 'notification', method, params })
    expect(parseMessage({ ...notification, id })).toEqual({ kind: 'request', id, method, params })
  })
})

test('any JSON is a sound message or an invalid request', async () => {
  const members = {
    jsonrpc: often(fc.constant('2.0')),
    id: often(id),
    method: often(fc.string()),
    result: json,
  }
  await forAll(often(fc.record(members, { requiredKeys: ['jsonrpc'] })), (body) => {
    const outcome = attempt(() => parseMessage(body))
    if (outcome instanceof RpcError) {
      expect([outcome.code, outcome.status]).toEqual([-32600, 400])
      return
    }
    expect(body.jsonrpc).toBe('2.0')
    if (outcome.kind === 'response') expect(body).not.toHaveProperty('method')
    else expect(outcome.method).toBeTypeOf('string')
    if (outcome.kind === 'notification') expect(body).not.toHaveProperty('id')
    if (outcome.kind === 'request')
      expect(typeof outcome.id === 'string' || Number.isInteger(outcome.id)).toBe(true)
  })
})

test('a response is one line of JSON under any id', async () => {
  await forAll(id, fc.string({ unit: 'binary' }), (id, message) => {
    const error = { code: 1, message }
    const lines = [resultMessage(id, '{}'), errorMessage(id, error)].join('\n').split(/[\r\n]/)
    expect(lines.map((line) => JSON.parse(line))).toEqual([
      { jsonrpc: '2.0', id, result: {} },
      { jsonrpc: '2.0', id, error },
    ])
  })
})

test('nesting is the most brackets that are open at once', async () => {
  await forAll(json, (value) => {
    const brackets = JSON.stringify(value).replace(/"(\\.|[^"\\])*"|[^[\]{}]/g, '')
    let open = 0
    const depth = Math.max(
      0,
      ...[...brackets].map((bracket) => ('[{'.includes(bracket) ? ++open : --open)),
    )
    expect(nestsDeeperThan(value, depth)).toBe(false)
    expect(nestsDeeperThan([value], depth)).toBe(true)
  })
})

test('canonical JSON keeps the value and ignores the order of keys', async () => {
  await forAll(fc.dictionary(fc.string(), fc.integer()), (object) => {
    const reversed = Object.fromEntries(Object.entries(object).reverse())
    expect(canonical([reversed])).toBe(canonical([object]))
    expect(JSON.parse(canonical(object))).toEqual(object)
  })
})

test('quoted text is short and on one line', async () => {
  await forAll(fc.string({ unit: 'binary-ascii', maxLength: 400, size: 'max' }), (text) => {
    expect(quote(text)).not.toMatch(/[\r\n]/)
    expect(JSON.parse(quote(text))).toBe(text.length > 200 ? `${text.slice(0, 200)}…` : text)
  })
})

function attempt(work) {
  try {
    return work()
  } catch (error) {
    if (error instanceof RpcError) return error
    throw error
  }
}
