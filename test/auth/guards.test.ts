import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { modern } from '../support/wire.ts'
import { challengeOf, dataOf, ERAS, hear, UPDATED, urisHeard, whoami } from './support/callers.ts'

const holder = (subject, ...scopes) => ({ subject, tenant: 'acme', scopes })
const server = useServer('access', {
  vars: {
    MCP_PUBLIC: 'true',
    MCP_API_KEYS: JSON.stringify({
      reader: holder('ann', 'read'),
      writer: holder('bob', 'read', 'write'),
      admin: holder('cy', 'admin', 'secret'),
      'admin-without-scope': holder('cy', 'admin'),
      owner: holder('dee', 'own'),
    }),
  },
  options: { impliedScopes: { own: ['edit'], edit: ['read', 'write', 'own'] } },
})

const argument = { name: 'key', value: '' }

/** Every way to use the modules of one folder. */
const USES = Object.entries({
  'a call': (client, name) => client.call(`${name}_call`),
  'a read': (client, name) => client.request('resources/read', { uri: `${name}://a` }),
  'a prompt': (client, name) =>
    client.request('prompts/get', { name: `${name}_ask`, arguments: { key: 'a' } }),
  'a prompt with bad arguments': (client, name) =>
    client.request('prompts/get', { name: `${name}_ask` }),
  "a prompt's completion": (client, name) =>
    client.request('completion/complete', {
      ref: { type: 'ref/prompt', name: `${name}_ask` },
      argument,
    }),
  "a template's completion": (client, name) =>
    client.request('completion/complete', {
      ref: { type: 'ref/resource', uri: `${name}://{key}` },
      argument,
    }),
  async 'a listen'(client, name) {
    const uri = `${name}://a`
    if (!client.listen) return client.request('resources/subscribe', { uri })
    const stream = await client.listen({ resourceSubscriptions: [uri], toolsListChanged: true })
    stream.close()
    return stream
  },
})

const LISTS = ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list']

describe.for(ERAS)('in %s', ([, connect]) => {
  const as = (token) => connect(server.url, { token })

  test.for(USES)('%s needs all of its scopes, and one challenge names them', async ([, use]) => {
    const short = await use(await as('reader'), 'scoped')
    expect(short.status).toBe(403)
    expect(challengeOf(short)).toMatchObject({ error: 'insufficient_scope', scope: 'read write' })
    expect((await use(await as(), 'scoped')).status).toBe(401)

    const allowed = await use(await as('writer'), 'scoped')
    const open = await use(await as('writer'), 'open')
    expect([allowed.status, allowed.error?.code]).toEqual([200, open.error?.code])
  })

  test.for(USES)('%s of a hidden module is answered as a missing one is', async ([, use]) => {
    const answer = async (token, name) => {
      const { status, headers, messages } = await use(await as(token), name)
      const shown = [status, [...headers].filter(([header]) => header !== 'date'), messages]
      return JSON.stringify(shown).replaceAll(name, 'NAME')
    }
    for (const token of ['writer', undefined]) {
      expect(await answer(token, 'hidden')).toBe(await answer(token, 'absent'))
    }
    expect(await answer('admin', 'hidden')).not.toBe(await answer('admin', 'absent'))
    expect((await use(await as('admin'), 'hidden')).status).toBe(200)
    expect((await use(await as('admin-without-scope'), 'hidden')).status).toBe(403)
  })

  test.for(LISTS)('%s shows a hidden module only to those who may see it', async (method) => {
    await (await as('admin')).call('store', { key: 'a', value: 'x' })
    for (const token of ['admin', 'writer', 'admin', undefined]) {
      const { text } = await (await as(token)).request(method)
      expect(text.includes('hidden'), token).toBe(token === 'admin')
    }
  })

  test('a scoped module is listed for everyone, but its data is not', async () => {
    const [reader, writer] = [await as('reader'), await as('writer')]
    await writer.call('store', { key: 'a', value: 'x' })
    expect((await reader.request('tools/list')).text).toContain('scoped_call')
    expect((await writer.request('resources/list')).text).toContain('scoped://a')
    expect((await reader.request('resources/list')).text).not.toContain('scoped://a')
  })

  test('allow keeps a URI from being read, listed or suggested by anyone but its owner', async () => {
    const ann = await as('reader')
    const read = (uri) => ann.request('resources/read', { uri })
    expect((await read('owned://ann')).result.contents[0].text).toBe('Owned by ann.')
    const { error: missing } = await read('absent://bob')
    for (const uri of ['owned://bob', 'owned://%62ob']) {
      expect((await read(uri)).error).toEqual({ ...missing, data: { uri } })
    }
    const { resources } = (await ann.request('resources/list')).result
    const owned = resources.map(({ uri }) => uri).filter((uri) => uri.startsWith('owned'))
    expect(owned).toEqual(['owned://ann'])
    const { result } = await ann.request('completion/complete', {
      ref: { type: 'ref/resource', uri: 'owned://{owner}' },
      argument: { name: 'owner', value: '' },
    })
    expect(result.completion).toMatchObject({ values: ['ann'], total: 1 })
  })

  test('a listener hears nothing of a URI that it could not read', async () => {
    const ann = await as('reader')
    const uris = ['owned://bob', 'hidden://a', 'owned://ann']
    const stream = await hear(ann, uris)
    for (const uri of uris) await ann.call('announce', { uri })
    await expect.poll(() => urisHeard(stream)).toContain('owned://ann')
    expect(urisHeard(stream)).toEqual(['owned://ann'])
    stream.close()
  })
})

test("a session's subscription is dropped when its caller comes back with fewer scopes", async () => {
  const [, [, legacy]] = ERAS
  const before = await legacy(server.url, { token: 'admin' })
  const uris = ['hidden://a', 'open://a']
  for (const uri of uris) {
    expect((await before.request('resources/subscribe', { uri })).result).toEqual({})
  }
  const { sessionId } = before
  const after = await legacy(server.url, { token: 'admin-without-scope', sessionId })
  const stream = await after.stream()
  for (const uri of uris) await after.call('announce', { uri })
  await stream.waitFor(UPDATED)
  expect(urisHeard(stream)).toEqual(['open://a'])
  stream.close()
})

test('what differs by caller is never offered to a shared cache', async () => {
  const client = modern(server.url, { token: 'reader' })
  for (const method of LISTS) {
    expect((await client.request(method)).result.cacheScope, method).toBe('private')
  }
  const { result } = await client.request('resources/read', { uri: 'owned://ann' })
  expect(result).toMatchObject({ cacheScope: 'private', ttlMs: 1000 })
})

test('a broad scope includes those that it implies, and no narrow one implies it', async () => {
  expect(dataOf(await whoami(server.url, 'owner')).scopes).toEqual(['own', 'edit', 'read', 'write'])
  expect((await modern(server.url, { token: 'owner' }).call('scoped_call')).status).toBe(200)
  expect(dataOf(await whoami(server.url, 'writer')).scopes).toEqual(['read', 'write'])
})
