import { SignJWT, UnsecuredJWT } from 'jose'
import { describe, expect, test } from 'vitest'
import { modern } from '../support/wire.ts'
import { challengeOf, dataOf, ERAS, hear, whoami } from './support/callers.ts'
import { newKey, useIssuer } from './support/issuer.ts'

const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds

describe('with an issuer', () => {
  const site = useIssuer({ options: { logRequests: true } })
  const metadataUrl = () => `${site.server.origin}/.well-known/oauth-protected-resource/mcp`
  const as = async (claims) => whoami(site.url, await site.token(claims))

  test.for(['', '/mcp'])('any page can read the metadata at the well-known path%s', async (end) => {
    const url = `${site.server.origin}/.well-known/oauth-protected-resource${end}`
    const response = await fetch(url, { headers: { origin: 'https://app.example' } })
    expect(response.headers.get('access-control-allow-origin')).toBe('*')
    expect(await response.json()).toEqual({
      resource: site.url,
      resource_name: 'fixture',
      authorization_servers: [site.issuer],
      scopes_supported: ['read', 'write'],
      bearer_methods_supported: ['header'],
    })
  })

  test('a request with no token is told where to sign in and what to ask for', async () => {
    const reply = await whoami(site.url)
    expect(reply.status).toBe(401)
    expect(challengeOf(reply)).toEqual({ resource_metadata: metadataUrl(), scope: 'read write' })
  })

  test('a token in the query is not used', async () => {
    expect((await whoami(`${site.url}?access_token=${await site.token()}`)).status).toBe(401)
  })

  const secret = () => new TextEncoder().encode(JSON.stringify(site.keys[0].jwk))
  test.for([
    ['is no JWT', /not a JWT/, () => 'opaque'],
    ['has another signer', /not a JWT signed/, async () => site.token({}, await newKey('first'))],
    ['is not signed', /not a JWT signed/, () => new UnsecuredJWT(site.claims()).encode()],
    [
      'uses the public key as an HMAC secret',
      /not a JWT signed/,
      () =>
        new SignJWT(site.claims())
          .setProtectedHeader({ alg: 'HS256', kid: 'first' })
          .sign(secret()),
    ],
    ['names another issuer', /iss/, () => site.token({ iss: `${site.issuer}/other` })],
    ['names no issuer', /iss/, () => site.token({ iss: undefined })],
    ['expired a moment ago', /expired/, () => site.token({ exp: inSeconds(-1) })],
    ['expired long ago', /expired/, () => site.token({ exp: inSeconds(-3600) })],
    ['never expires', /exp/, () => site.token({ exp: undefined })],
    ['is not yet valid', /nbf/, () => site.token({ nbf: inSeconds(3000) })],
    ['is for another server', /audience/, () => site.token({ aud: 'https://other.example/mcp' })],
    ['is for a longer path', /audience/, () => site.token({ aud: `${site.url}-admin` })],
    ['is for another path', /audience/, () => site.token({ aud: site.url.toUpperCase() })],
    ['has no audience', /audience/, () => site.token({ aud: undefined })],
    ['has no subject', /sub/, () => site.token({ sub: undefined })],
  ])('a token that %s is 401, with the reason', async ([, reason, make]) => {
    const reply = await whoami(site.url, await make())
    expect(reply.status).toBe(401)
    expect(challengeOf(reply)).toEqual({
      error: 'invalid_token',
      error_description: expect.stringMatching(reason),
      resource_metadata: metadataUrl(),
    })
  })

  test('the audience may be one of several, with a final slash or a capital scheme', async () => {
    for (const aud of [['other', site.url], `${site.url}/`, site.url.replace('http', 'HTTP')]) {
      expect(dataOf(await as({ aud })).subject).toBe('ann')
    }
  })

  test('a token accepted on one host name is not accepted on another', async () => {
    const token = await site.token()
    expect((await whoami(site.url, token)).status).toBe(200)
    expect((await whoami(site.url.replace('127.0.0.1', 'localhost'), token)).status).toBe(401)
  })

  test.for([
    { scope: 'read write' },
    { scope: ' read  write ' },
    { scope: ['read', 'write'] },
    { scp: 'read write' },
    { scp: ['read', 'write'] },
    { scope: 'read', scp: ['read', 'write'] },
  ])('scopes are read from %j', async (claims) => {
    expect(dataOf(await as(claims)).scopes).toEqual(['read', 'write'])
  })

  test('a token with no sub stands for its client', async () => {
    expect(dataOf(await as({ sub: undefined, client_id: 'cron' })).subject).toBe('cron')
  })

  test('with no tenant claim set, each subject is its own tenant', async () => {
    const { tenant } = dataOf(await as({ sub: 'bob', org: 'acme' }))
    expect(tenant).toBe(`@issuer:${encodeURIComponent(site.issuer)}:bob`)
  })

  test('a handler cannot change the caller that later requests get', async () => {
    const token = await site.token({ scope: 'read', groups: ['staff'] })
    const before = dataOf(await whoami(site.url, token))
    expect((await modern(site.url, { token }).call('promote')).result.isError).toBeUndefined()
    expect(dataOf(await whoami(site.url, token))).toEqual(before)
  })

  test.concurrent.for(ERAS)('a listen of %s ends when its token expires', async ([, connect]) => {
    const exp = inSeconds(5)
    const token = await site.token({ exp })
    const stream = await hear(await connect(site.url, { token }), ['open://a'])
    expect(stream.isStream).toBe(true)
    await stream.ended
    expect(stream.result).toBeUndefined()
    await expect.poll(async () => (await whoami(site.url, token)).status).toBe(401)
  })

  test('the token reaches neither a handler nor the log', async () => {
    const tokens = [await site.token(), await site.token({ aud: 'other' })]
    const replies = await Promise.all(tokens.map((token) => whoami(site.url, token)))
    expect(dataOf(replies[0]).headers).toHaveProperty('mcp-method')
    await as({ sub: 'marker' })
    await expect.poll(() => site.server.logs.join()).toContain('marker')
    const seen = [...site.server.logs, ...replies.map(({ text }) => text)].join()
    for (const part of tokens.flatMap((token) => token.split('.'))) expect(seen).not.toContain(part)
  })
})

describe('with an audience, a tenant claim, keys and public access', () => {
  const site = useIssuer({
    vars: {
      MCP_OAUTH_AUDIENCE: 'api://notes',
      MCP_TENANT_CLAIM: 'https://example.com/org',
      MCP_API_KEYS: JSON.stringify({ key: { subject: 'ann', tenant: 'acme' } }),
      MCP_PUBLIC: 'true',
    },
  })
  const tokenFor = (org, more) =>
    site.token({ aud: 'api://notes', 'https://example.com/org': org, ...more })

  test('the audience replaces the URL', async () => {
    expect((await whoami(site.url, await tokenFor('acme', { aud: site.url }))).status).toBe(401)
  })

  test.for([
    ['acme', 'acme'],
    [42, '42'],
    ['@anonymous', '@@anonymous'],
  ])('the claim %j names the tenant %s', async ([org, tenant]) => {
    expect(dataOf(await whoami(site.url, await tokenFor(org))).tenant).toBe(tenant)
  })

  test.for([[undefined], [null], [''], [['acme']], [{}], [true]])(
    'a token whose tenant is %j is refused, though the server is public',
    async ([org]) => {
      const reply = await whoami(site.url, await tokenFor(org))
      expect(reply.status).toBe(401)
      expect(reply.error.message).toContain('https://example.com/org')
    },
  )

  test('an anonymous caller is sent to sign in only by what needs a scope', async () => {
    expect(dataOf(await whoami(site.url)).tenant).toBe('@anonymous')
    const reply = await modern(site.url).call('scoped_call')
    expect(reply.status).toBe(401)
    expect(challengeOf(reply)).toEqual({
      scope: 'read write',
      resource_metadata: expect.any(String),
    })
  })

  test('a key and a token with the same names are different callers', async () => {
    const { requestState } = (await modern(site.url, { token: 'key' }).call('confirm')).result
    const other = modern(site.url, { token: await tokenFor('acme') })
    const { error } = await other.call('confirm', undefined, { requestState })
    expect(error.message).toContain('another caller')
  })
})
