import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { accept, EVERYTHING, legacy, modern, TASKS } from '../support/wire.ts'
import { dataOf, ERAS, hear, urisHeard } from './support/callers.ts'

const LONG = 'é'.repeat(1500)

/** In each, some pair of callers would be one if names were joined, folded, cut or re-encoded. */
const NAMES = Object.entries({
  plain: { tenants: ['acme', 'globex'], subjects: ['ann', 'bob'] },
  separators: { tenants: ['a', 'a:b'], subjects: ['b:c', 'c'] },
  quotes: { tenants: ["t'%", 't\'%","x'], subjects: ['x","y', 'y'] },
  unicode: { tenants: ['\ud800', '\ufffd'], subjects: ['n\u0000\ud800', 'n\u0000\ud801'] },
  long: { tenants: [`${LONG}A`, `${LONG}a`], subjects: [`${LONG} `, LONG] },
})

const callersOf = (group, { tenants, subjects }) =>
  tenants.flatMap((tenant, t) =>
    subjects.map((subject, s) => ({ token: `${group}-${t}-${s}`, tenant, subject, t })),
  )

const keys = NAMES.flatMap((names) => callersOf(...names)).map(({ token, tenant, subject }) => [
  token,
  { tenant, subject },
])
const server = useServer('access', {
  vars: { MCP_API_KEYS: JSON.stringify(Object.fromEntries(keys)) },
})

const inputResponses = { word: accept({ word: 'mine' }) }

describe.for(NAMES)('two tenants of two callers, with %s names', ([group, names]) => {
  const callers = callersOf(group, names)
  const othersThan = (owner) => callers.filter((caller) => caller !== owner)
  const confirmedBy = ({ tenant, subject }) => ({
    before: [tenant, subject],
    word: 'mine',
    after: [tenant, subject],
  })

  test.for(ERAS)("every method of %s shows only the tenant's own data", async ([, connect]) => {
    for (const { token, t } of [callers[0], callers[2]]) {
      const writer = await connect(server.url, { token })
      await writer.call('store', { key: 'shared', value: `data-${t}` })
      await writer.call('store', { key: `data-${t}`, value: '' })
    }
    const argument = { name: 'key', value: '' }
    const requests = [
      ['tools/call', { name: 'store' }],
      ['resources/list'],
      ['resources/read', { uri: 'open://shared' }],
      ['prompts/get', { name: 'open_ask', arguments: { key: 'shared' } }],
      ['completion/complete', { ref: { type: 'ref/prompt', name: 'open_ask' }, argument }],
      ['completion/complete', { ref: { type: 'ref/resource', uri: 'open://{key}' }, argument }],
    ]
    for (const { token, t } of callers) {
      const client = await connect(server.url, { token })
      for (const request of requests) {
        const { text } = await client.request(...request)
        expect(new Set(text.match(/data-\d/g)), request[0]).toEqual(new Set([`data-${t}`]))
      }
      const fixed = ['tools/list', 'prompts/list', 'resources/templates/list']
      for (const method of [...fixed, client.listen ? 'server/discover' : 'ping']) {
        const { result } = await client.request(method)
        expect(JSON.stringify(result), method).not.toMatch(/data-\d/)
      }
    }
  })

  test.for(ERAS)('events in %s reach one tenant, or one subject of it', async ([, connect]) => {
    const uris = ['open://tenant', 'open://subject', 'open://marker']
    const clients = await Promise.all(callers.map(({ token }) => connect(server.url, { token })))
    const streams = await Promise.all(clients.map((client) => hear(client, uris)))
    const { subject } = callers[1]
    await clients[0].call('announce', { uri: uris[0] })
    await clients[0].call('announce', { uri: uris[1], subject })
    await clients[2].call('announce', { subject })
    for (const client of [clients[0], clients[2]]) await client.call('announce', { uri: uris[2] })

    for (const stream of streams) await expect.poll(() => urisHeard(stream)).toContain(uris[2])
    expect(streams.map(urisHeard)).toEqual([[uris[0], uris[2]], uris, [uris[2]], [uris[2]]])
    const lists = streams.map(({ messages }) =>
      messages.filter(({ method }) => method?.endsWith('list_changed')),
    )
    expect(lists.map(({ length }) => length)).toEqual([0, 0, 0, 3])
    for (const stream of streams) stream.close()
  })

  test("a requestState and its steps are its caller's alone", async () => {
    for (const owner of callers) {
      const client = modern(server.url, owner)
      const { requestState } = (await client.call('confirm')).result
      const retry = (as) => as.call('confirm', undefined, { requestState, inputResponses })
      expect(dataOf(await retry(client))).toEqual(confirmedBy(owner))
      for (const other of othersThan(owner)) {
        expect((await retry(modern(server.url, other))).error.message).toContain('another caller')
      }
    }
  })

  test('nobody else can use a session, or answer or cancel its call', async () => {
    const owner = callers[0]
    const client = await legacy(server.url, owner)
    const call = await client.open('tools/call', { name: 'confirm' })
    const [{ id }] = await call.waitFor('elicitation/create')
    const messages = [
      { id, result: accept({ word: 'theirs' }) },
      { method: 'notifications/cancelled', params: { requestId: 1 } },
    ]
    for (const { token } of othersThan(owner)) {
      const borrowed = await legacy(server.url, { token, sessionId: client.sessionId })
      const replies = await Promise.all([
        borrowed.stream(),
        borrowed.call('whoami'),
        borrowed.request('logging/setLevel', { level: 'debug' }),
        borrowed.request('resources/subscribe', { uri: 'open://a' }),
        borrowed.request('resources/unsubscribe', { uri: 'open://a' }),
        ...messages.map((message) => borrowed.post(message)),
      ])
      expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([404]))
      const own = await legacy(server.url, { token })
      for (const message of messages) expect((await own.post(message)).status).toBe(202)
    }
    await client.post({ id, result: inputResponses.word })
    expect(dataOf(await call.ended)).toEqual(confirmedBy(owner))
  })

  test('nobody else can see, answer, cancel or listen to a task', async () => {
    const as = ({ token }) =>
      modern(server.url, { token, capabilities: { ...EVERYTHING, ...TASKS } })
    const owner = callers[1]
    const { taskId } = (await as(owner).call('confirm', { asTask: true })).result
    const task = async () => (await as(owner).request('tasks/get', { taskId })).result
    await expect.poll(task).toMatchObject({ status: 'input_required' })
    const [key] = Object.keys((await task()).inputRequests)
    const answer = (word) => ({ taskId, inputResponses: { [key]: accept({ word }) } })

    for (const other of othersThan(owner).map(as)) {
      const { error } = await other.request('tasks/get', { taskId: crypto.randomUUID() })
      expect(error.code).toBe(-32602)
      for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
        expect((await other.request(method, answer('theirs'))).error).toEqual(error)
      }
      const { messages } = await other.listen({ taskIds: [taskId] })
      expect(messages[0].params.notifications).toEqual({})
    }
    await as(owner).request('tasks/update', answer('mine'))
    await expect.poll(task).toMatchObject({ result: { structuredContent: confirmedBy(owner) } })
  })

  test('a route reaches the store and the listeners of the tenant that it names', async () => {
    const uris = ['open://webhook', 'open://marker']
    const clients = callers.map((caller) => modern(server.url, caller))
    const streams = await Promise.all(clients.map((client) => hear(client, uris)))
    const post = (body) =>
      fetch(`${server.origin}/webhook`, { method: 'POST', body: JSON.stringify(body) })
    await post({ ...callers[3], uri: uris[0], value: '' })
    for (const [value, tenant] of names.tenants.entries())
      await post({ tenant, uri: uris[1], value })

    for (const stream of streams) await expect.poll(() => urisHeard(stream)).toContain(uris[1])
    expect(streams.map(urisHeard)).toEqual([[uris[1]], [uris[1]], [uris[1]], uris])
    const stores = await Promise.all(clients.map((client) => client.call('store')))
    expect(stores.map((reply) => dataOf(reply).webhook)).toEqual([0, 0, 1, 1])
    for (const stream of streams) stream.close()
  })
})
