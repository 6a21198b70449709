import { once } from 'node:events'
import { get } from 'node:http'
import { text } from 'node:stream/consumers'
import { describe, expect, test } from 'vitest'
import { lacksBrowser, openPage } from '../support/browser.ts'
import { startServer, useServer } from '../support/server.ts'

const KEY = 'key-of-a-staff-member'
const MCP_API_KEYS = JSON.stringify({ [KEY]: { subject: 'a', scopes: ['files:write'] } })
const TITLE = '</title><i>Files</i> & "more"'
const TEMPLATE = 'files://{a_name_long_enough_to_be_wider_than_the_screen_of_a_phone}'

/** Not `fetch`, which sets the Host itself. */
async function load({ origin }, headers) {
  const [response] = await once(get(origin, { headers }), 'response')
  const body = await text(response)
  const labels = [...body.matchAll(/<dt>(.*?)<\/dt>/g)].map(([, label]) => label)
  return { status: response.statusCode, headers: response.headers, body, labels }
}

const local = useServer('landing', { options: { title: TITLE, description: '<u>Ours</u>' } })

test('in local mode the page lists every module, and only for loopback', async () => {
  const { labels } = await load(local)
  expect(labels).toEqual([
    'markup',
    'staff',
    'write',
    'payroll://all',
    TEMPLATE,
    'review',
    'filing',
  ])
  const refused = await load(local, { host: 'mcp.example.com' })
  expect(refused).toMatchObject({ status: 403, labels: [] })
  expect(refused.body).toContain('MCP_PUBLIC')
})

test('a public server shows what an anonymous caller may list, whoever asks', async () => {
  const server = await startServer('landing', { vars: { MCP_PUBLIC: 'true', MCP_API_KEYS } })
  const { labels, body } = await load(server, { authorization: `Bearer ${KEY}` })
  expect(labels).toEqual(['markup', 'write', TEMPLATE, 'review', 'filing'])
  expect(body).not.toContain('Authorization')
  expect(await server.woken()).toEqual([])

  const odd = await load(server, { host: 'a"b\'c&d.example.com' })
  expect(odd.body).toContain('<pre>http://a&quot;b&#39;c&amp;d.example.com/mcp</pre>')
  expect(odd.body).not.toContain('a"b')
})

test.each([
  ['a key', { MCP_API_KEYS }, 'Bearer YOUR_KEY'],
  ['a sign-in', { MCP_OAUTH_ISSUER: 'http://127.0.0.1:1', MCP_API_KEYS }, 'sign in with /mcp'],
])('a server that needs %s lists nothing, and says how to get in', async (_, vars, advice) => {
  const page = await load(await startServer('landing', { vars }), { host: 'mcp.example.com' })
  expect(page).toMatchObject({ status: 200, labels: [] })
  expect(page.body).toContain('http://mcp.example.com/mcp')
  expect(page.body).toContain(advice)
  expect(page.body).not.toContain(KEY)
})

test('a malformed setting refuses the page, and names itself', async () => {
  const { status, body } = await load(await startServer('landing', { vars: { MCP_PUBLIC: 'ja' } }))
  expect(status).toBe(503)
  expect(body).toContain('MCP_PUBLIC is malformed')
})

test('landingPage: false leaves / free', async () => {
  const server = await startServer('landing', { options: { landingPage: false } })
  expect((await load(server)).status).toBe(404)
})

describe.skipIf(lacksBrowser)('in a browser', () => {
  test("authors' text stays text, and only the page's own script runs", async () => {
    const page = await openPage()
    const complaints = []
    page.on('console', (message) => complaints.push(message.text()))
    await page.goto(local.origin)
    expect(await page.title()).toBe(TITLE)
    expect(await page.locator('h1').textContent()).toBe(TITLE)
    expect(await page.locator('dd').first().textContent()).toContain('<b>bold</b> & ends a </dd>')
    expect(await page.locator('b, i, u').count()).toBe(0)
    expect(complaints).toEqual([])
    await expect(page.addScriptTag({ content: 'document.title = 1' })).rejects.toThrow(
      /Content Security Policy/,
    )
  })

  test("each host's set-up can be chosen and copied", async () => {
    const page = await openPage({ permissions: ['clipboard-read', 'clipboard-write'] })
    await page.goto(local.origin)
    const copied = {}
    for (const label of await page.locator('label').all()) {
      await label.click()
      const button = page.locator('section button:visible')
      const before = await page.evaluate(() => navigator.clipboard.readText())
      const clipboard = () => page.evaluate(() => navigator.clipboard.readText())
      await button.click()
      await expect.poll(clipboard).not.toBe(before)
      copied[await label.textContent()] = await clipboard()
    }
    const { url } = local
    expect(copied['Claude Code']).toBe(`claude mcp add --transport http fixture ${url}`)
    expect(JSON.parse(copied.Claude).mcpServers.fixture.args).toContain('stdio')
    expect(JSON.parse(copied.Cursor)).toEqual({ mcpServers: { fixture: { url } } })
    expect(JSON.parse(copied['VS Code'])).toEqual({ servers: { fixture: { type: 'http', url } } })
    expect(JSON.parse(copied['mcpServers file'])).toEqual({
      mcpServers: { fixture: { type: 'http', url } },
    })
  })

  test('the page fits a phone, and follows dark mode', async () => {
    const page = await openPage({ viewport: { width: 320, height: 640 } })
    await page.goto(local.origin)
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320)
    const shade = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)))
    expect(await shade()).toBeGreaterThan(200)
    await page.emulateMedia({ colorScheme: 'dark' })
    expect(await shade()).toBeLessThan(50)
  })
})
