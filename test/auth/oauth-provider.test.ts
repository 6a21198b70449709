import { UnauthorizedError } from '@modelcontextprotocol/client'
import { Response } from 'miniflare'
import { expect, onTestFinished, test } from 'vitest'
import { lacksBrowser, openPage } from '../support/browser.ts'
import { useServer } from '../support/server.ts'
import { whoami } from './support/callers.ts'
import { listenOnLoopback } from './support/issuer.ts'
import { CALLBACK, CLIENT_METADATA, oauthClient, userAgent } from './support/oauth-client.ts'
import { useRecipe } from './support/recipe.ts'

const DOCUMENT = 'https://client.example/metadata.json'
const password = 'p'.repeat(32)
const scopes = ['notes:write']
const USERS = {
  ann: { password, tenant: 'acme', scopes },
  bob: { password },
  cy: { password, scopes },
  dee: { password, scopes },
}

const { folder, worker } = useRecipe()
const server = useServer(folder, {
  vars: { USERS: JSON.stringify(USERS) },
  worker: {
    ...worker,
    // All that the Worker fetches ends here.
    outboundService: ({ url }) =>
      url === DOCUMENT
        ? Response.json({ ...CLIENT_METADATA, client_id: url, client_name: '<script>"&' })
        : new Response(null, { status: 404 }),
  },
})

/** Takes the official client as far as the sign-in page, with any changes to that page's query. */
async function begin(changes = {}, options = { clientMetadataUrl: DOCUMENT }) {
  const app = oauthClient(server.url, options)
  await expect(app.connect()).rejects.toThrow(UnauthorizedError)
  const url = app.saved.authorizationUrl
  for (const [name, value] of Object.entries(changes)) url.searchParams.set(name, value)
  const browser = userAgent()
  const response = await browser(url)
  const page = await response.text()
  const handle = page.match(/name="handle" value="([^"]+)"/)?.[1]
  const submit = (fields, from = browser) =>
    from(`${server.origin}/authorize`, { handle, decision: 'allow', password, ...fields })
  return { app, response, page, submit }
}

async function signIn(name, options) {
  const { app, submit } = await begin({}, options)
  await app.finish((await submit({ name })).headers.get('location'))
  return app
}

const statusOf = async ({ saved }) => (await whoami(server.url, saved.tokens.access_token)).status

test.for([
  ['a metadata document', { clientMetadataUrl: DOCUMENT }],
  ['registration, in 2025', { mode: 'legacy' }],
])('the official client signs in by %s, and calls', async ([, options]) => {
  const app = await signIn('ann', options)
  expect(app.saved.client.client_id === DOCUMENT).toBe('clientMetadataUrl' in options)
  const { structuredContent } = await (await app.connect()).callTool({ name: 'whoami' })
  expect(structuredContent).toEqual({ subject: 'ann', tenant: 'acme' })
})

test('the metadata is at the root too', async () => {
  const response = await fetch(`${server.origin}/.well-known/oauth-protected-resource`)
  expect((await response.json()).resource).toBe(server.url)
})

test('the page shows who asks, for what and where it goes, as text, and cannot be framed', async () => {
  const { page, response } = await begin({ scope: 'notes:write <img>' })
  expect(page).not.toMatch(/<script|<img/)
  const shown = ['&lt;script&gt;&quot;&amp;', '&lt;img&gt;', 'notes:write', 'by client.example']
  for (const text of [...shown, '<strong>127.0.0.1<', 'on this computer']) {
    expect(page).toContain(text)
  }
  expect(response.headers.get('content-security-policy')).toContain("frame-ancestors 'none'")
})

test.skipIf(lacksBrowser)('the form works in a real browser', async () => {
  const callback = await listenOnLoopback((_, response) => response.end('Signed in.'))
  onTestFinished(callback.close)
  const { app } = await begin({ redirect_uri: `${callback.origin}/callback` })
  const page = await openPage()
  await page.goto(app.saved.authorizationUrl.href)
  expect(await page.textContent('h1')).toBe('Allow <script>"& to act as you?')
  await page.getByLabel('Name').fill('ann')
  await page.getByLabel('Password').fill(password)
  await page.getByRole('button', { name: 'Allow' }).click()
  await page.waitForURL(`${callback.origin}/callback?code=*`)
})

test('a code needs the right password, in the browser that opened the page, once', async () => {
  const { submit } = await begin()
  const wrong = [{ name: 'ann', password: 'wrong' }, { name: 'nobody', password: '' }, {}]
  for (const fields of wrong) expect((await submit(fields)).status).toBe(403)
  expect((await submit({ name: 'ann' }, userAgent())).status).toBe(400)
  expect((await submit({ name: 'ann' })).headers.get('location')).toContain('code=')
  expect((await submit({ name: 'ann' })).status).toBe(400)
})

test('denying tells the client, and gives it no code', async () => {
  const { headers } = await (await begin()).submit({ name: 'ann', decision: 'deny' })
  const { searchParams } = new URL(headers.get('location'))
  expect([searchParams.get('error'), searchParams.get('code')]).toEqual(['access_denied', null])
})

test.for([
  { redirect_uri: `${CALLBACK}/elsewhere` },
  { client_id: 'https://client.example/missing.json' },
  { code_challenge_method: 'plain' },
  { resource: 'https://other.example/mcp' },
])('a request with %j gets no form and no redirect', async (changes) => {
  const { response, page } = await begin(changes)
  expect([response.status, page.includes('<form')]).toEqual([400, false])
})

test('a user gets no scope that is not theirs, and a made-up token gets nothing', async () => {
  const app = await signIn('bob')
  expect(await statusOf(app)).toBe(403)
  expect((await whoami(server.url, `${app.saved.tokens.access_token}x`)).status).toBe(401)
})

test('a change to USERS applies to tokens that are already out', async () => {
  const apps = [await signIn('ann'), await signIn('cy'), await signIn('dee')]
  const changed = { ...USERS, cy: { password: 'q'.repeat(32), scopes }, dee: { password } }
  await server.restart({ vars: { USERS: JSON.stringify(changed) } })
  expect(await Promise.all(apps.map(statusOf))).toEqual([200, 401, 403])

  const { saved, connect } = apps[1]
  saved.authorizationUrl = undefined
  await expect(connect()).rejects.toThrow(UnauthorizedError)
  expect(saved.authorizationUrl.pathname).toBe('/authorize')
})
