import { UnauthorizedError } from '@modelcontextprotocol/client'
import { exportJWK, generateKeyPair } from 'jose'
import Provider, { errors } from 'oidc-provider'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { TestServer } from '../support/server.ts'
import { listenOnLoopback } from './support/issuer.ts'
import { CALLBACK, CLIENT_METADATA, oauthClient, userAgent } from './support/oauth-client.ts'

const issuer = await listenOnLoopback()
const server = new TestServer('access', {
  vars: { MCP_OAUTH_ISSUER: issuer.origin, MCP_TENANT_CLAIM: 'org' },
  options: { scopesSupported: ['read'] },
})

beforeAll(async () => {
  await server.start()
  const { privateKey } = await generateKeyPair('RS256', { extractable: true })
  const provider = new Provider(issuer.origin, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: [crypto.randomUUID()] },
    scopes: ['openid', 'offline_access', 'read', 'write'],
    // One that registered itself would be held to its first scopes, and could not step up.
    clients: [{ ...CLIENT_METADATA, client_id: 'desktop' }],
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, RefreshToken: 600 },
    pkce: { required: () => true },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => ({ org: 'acme' }),
    features: {
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo(_, resource) {
          if (resource !== server.url) throw new errors.InvalidTarget()
          return { scope: 'read write', accessTokenFormat: 'jwt' }
        },
      },
    },
  })
  issuer.http.on('request', provider.callback())
})

afterAll(async () => {
  await server.stop()
  issuer.close()
})

/** Goes through the provider's own sign-in and consent pages, and gives the final redirect. */
async function signIn(start) {
  const visit = userAgent()
  let url = start.href
  while (!url.startsWith(CALLBACK)) {
    expect(new URL(url).origin).toBe(issuer.origin)
    let response = await visit(url)
    if (response.status === 200) {
      const [, prompt] = (await response.text()).match(/name="prompt" value="(\w+)"/)
      response = await visit(url, { prompt, login: 'ann', password: 'any' })
    }
    expect(response.status, await response.text()).toBe(303)
    url = new URL(response.headers.get('location'), url).href
  }
  return url
}

test.for([
  ['2026-07-28', 'auto'],
  ['2025-11-25', 'legacy'],
])('the official client signs in, calls and steps up in %s', async ([version, mode]) => {
  const app = oauthClient(server.url, { mode })
  app.saved.client = { client_id: 'desktop', issuer: issuer.origin }
  const asked = () => Object.fromEntries(app.saved.authorizationUrl.searchParams)

  await expect(app.connect()).rejects.toThrow(UnauthorizedError)
  expect(asked()).toMatchObject({ resource: server.url, code_challenge_method: 'S256' })
  expect(asked().scope.split(' ')).not.toContain('write')
  await app.finish(await signIn(app.saved.authorizationUrl))

  const client = await app.connect()
  expect(client.getNegotiatedProtocolVersion()).toBe(version)
  const whoami = async () => (await client.callTool({ name: 'whoami' })).structuredContent
  expect(await whoami()).toMatchObject({ subject: 'ann', tenant: 'acme', scopes: ['read'] })

  await expect(client.callTool({ name: 'scoped_call' })).rejects.toThrow(UnauthorizedError)
  expect(asked().scope.split(' ')).toEqual(expect.arrayContaining(['read', 'write']))
  await app.finish(await signIn(app.saved.authorizationUrl))

  const { content } = await client.callTool({ name: 'scoped_call' })
  expect(content).toEqual([{ type: 'text', text: 'called' }])
  expect((await whoami()).scopes.toSorted()).toEqual(['read', 'write'])
})
