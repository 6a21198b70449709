import { expect, test } from 'vitest'
import { startServer } from '../support/server.ts'
import { accept, legacy, modern } from '../support/wire.ts'

const [OLD, NEW] = ['o', 'n'].map((letter) => letter.repeat(32))

/** Starts a call and a session, and gives a function that says whether each can go on. */
async function begin({ url }) {
  const { requestState } = (await modern(url).call('confirm')).result
  const session = await legacy(url)
  const inputResponses = { word: accept({ word: 'yes' }) }
  return async () => {
    const retry = await modern(url).call('confirm', undefined, { requestState, inputResponses })
    const { status } = await session.request('ping')
    return { call: retry.error?.code ?? retry.result.structuredContent.word, session: status }
  }
}

const GOES_ON = { call: 'yes', session: 200 }
const STARTS_AGAIN = { call: -32602, session: 404 }

test.for([
  ['one secret to another', { MCP_SECRET: OLD }, OLD],
  ['the generated key to a secret', {}, 'generated'],
])('open calls and sessions outlive a rotation from %s', async ([, vars, old]) => {
  const server = await startServer('access', { vars })
  const before = await begin(server)

  await server.restart({ vars: { MCP_SECRET: ` ${NEW}, ${old},\r\n` } })
  expect(await before()).toEqual(GOES_ON)
  const during = await begin(server)

  await server.restart({ vars: { MCP_SECRET: NEW } })
  expect(await during()).toEqual(GOES_ON)
  expect(await before()).toEqual(STARTS_AGAIN)
})

test('the generated key is the same in every isolate and after a restart, and is not shared', async () => {
  const server = await startServer('access', { second: true })
  const [goOn, { sessionId }] = await Promise.all([begin(server), legacy(server.secondUrl)])
  const ping = async (url) => (await (await legacy(url, { sessionId })).request('ping')).status
  expect(await ping(server.url)).toBe(200)
  await server.restart()
  expect(await goOn()).toEqual(GOES_ON)
  expect(await ping((await startServer('access')).url)).toBe(404)
})
