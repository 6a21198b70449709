// Generators of requests: valid ones for every method, and the same with parts replaced.
import * as fc from 'fast-check'
import { EVERYTHING, MODERN, TASKS } from '../support/wire.ts'

export const VERSIONS = [MODERN, '2025-11-25', '2025-06-18', '2025-03-26']

const AWKWARD = [
  ...['', ' ', '__proto__', 'constructor', 'toString', '\ud800', '\0', '%', '%E0%A4%A', '[]', '{}'],
  ...['pages://%', 'pages://\ud800?q', 'skill://guide/..', '{"__proto__":1}', 'x'.repeat(3000)],
  ...[null, true, 0, -1, 1.5, 2 ** 53, 1e308, [], {}, [null], [[]], { toString: 1, valueOf: 1 }],
  JSON.parse('{"__proto__":{"a":1}}'),
]

export const anyJson = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom(...AWKWARD) },
  { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 3 }) },
)

const ANSWERS = {
  form: { action: 'accept', content: { sure: true, note: 'a' } },
  url: { action: 'accept' },
  model: { role: 'assistant', model: 'm', content: { type: 'text', text: 'a' } },
  roots: { roots: [{ uri: 'file:///a', name: 'a' }] },
}

const clientInfo = { name: 'any', version: '1' }
const typed = { text: 'a', count: 2, tags: ['b'], either: { on: true }, map: { c: 1 } }
const completing = (ref, name) => ({
  ref,
  argument: { name, value: 'a' },
  context: { arguments: { q: 'b' } },
})

const COMMON = [
  ...['tools', 'prompts', 'resources', 'resources/templates', 'skills'].map((list) => [
    `${list}/list`,
    { cursor: null },
  ]),
  ['tools/call', { name: 'typed', arguments: typed }],
  ['tools/call', { name: 'loose', arguments: { a: [1] } }],
  ['prompts/get', { name: 'topic', arguments: { topic: 'a', depth: '1' } }],
  ['resources/read', { uri: 'pages://one?q=a' }],
  ['resources/read', { uri: 'skill://guide/SKILL.md' }],
  ['resources/directory/read', { uri: 'skill://guide', cursor: null }],
  ['skills/get', { uri: 'skill://guide/SKILL.md' }],
  ['completion/complete', completing({ type: 'ref/prompt', name: 'topic' }, 'topic')],
  ['completion/complete', completing({ type: 'ref/resource', uri: 'pages://{id}{?q,n}' }, 'id')],
]

export function modernMessages({ taskId, requestState }) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': { ...EVERYTHING, ...TASKS },
    'io.modelcontextprotocol/clientInfo': clientInfo,
    'io.modelcontextprotocol/logLevel': 'info',
    progressToken: 1,
  }
  const notifications = {
    toolsListChanged: true,
    resourceSubscriptions: ['pages://one'],
    taskIds: [taskId],
  }
  return [
    ...COMMON,
    ['server/discover', {}],
    ['tools/call', { name: 'asking', inputResponses: ANSWERS }],
    ['tools/call', { name: 'asking', inputResponses: ANSWERS, requestState }],
    ['subscriptions/listen', { notifications }],
    ['tasks/get', { taskId }],
    ['tasks/update', { taskId, inputResponses: { form: ANSWERS.form } }],
    ['tasks/cancel', { taskId }],
  ].map(([method, params]) => ({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }))
}

export function legacyMessages(protocolVersion) {
  const requests = [
    ...COMMON,
    ['initialize', { protocolVersion, capabilities: EVERYTHING, clientInfo }],
    ['ping', {}],
    ['logging/setLevel', { level: 'info' }],
    ['resources/subscribe', { uri: 'pages://one' }],
    ['resources/unsubscribe', { uri: 'pages://one' }],
  ].map(([method, params]) => ({
    id: 1,
    method,
    params: { ...params, _meta: { progressToken: 1 } },
  }))
  return [
    ...requests,
    { method: 'notifications/initialized' },
    { method: 'notifications/cancelled', params: { requestId: 'gone', reason: 'a' } },
    { id: 'gone', result: ANSWERS.form },
    { id: 'gone', error: { code: -1, message: 'a' } },
  ].map((message) => ({ jsonrpc: '2.0', ...message }))
}

export function pathsOf(value) {
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([key, child]) => [
    [key],
    ...pathsOf(child).map((path) => [key, ...path]),
  ])
}

function replaced(value, [key, ...rest], replacement) {
  if (key === undefined) return replacement
  if (typeof value !== 'object' || value === null) return value
  const copy = Array.isArray(value) ? [...value] : { ...value }
  return Object.assign(copy, { [key]: replaced(value[key], rest, replacement) })
}

/** One of the messages, with one or two of its parts replaced or removed. */
export function mutated(messages) {
  const variants = messages.map((message) => {
    const all = pathsOf(message)
    // Most changes to the envelope are refused before the method is reached.
    const own = all.filter((path) => path.length > 1 && !path.includes('_meta'))
    const path = fc.constantFrom(...all, ...own, ...own, ...own, ...own)
    const change = fc.tuple(path, fc.option(anyJson, { nil: undefined, freq: 10 }))
    return fc
      .array(change, { minLength: 1, maxLength: 2 })
      .map((changes) => changes.reduce((value, change) => replaced(value, ...change), message))
  })
  return fc.oneof(...variants)
}

const header = (...likely) =>
  fc.oneof(
    fc.constantFrom(null, '', ...likely),
    fc.string(),
    fc.base64String().map((text) => `=?base64?${text}?=`),
  )

export const anyHeaders = fc
  .record(
    {
      accept: header('application/json', 'text/event-stream', '*/*;q=0'),
      'content-type': header('application/json;'),
      authorization: header('Bearer', 'Bearer a.b.c'),
      origin: header('http://localhost', 'null'),
      'last-event-id': header('1'),
      'mcp-protocol-version': header(...VERSIONS),
      'mcp-session-id': header('a.b.c.d.e'),
      'mcp-method': header('tools/call'),
      'mcp-name': header('typed', 'é'),
      'mcp-param-region': header('é'),
    },
    { requiredKeys: [] },
  )
  .chain((all) =>
    fc.subarray(Object.entries(all), { maxLength: Math.min(3, Object.keys(all).length) }),
  )
  .map(Object.fromEntries)
