import { expect } from 'vitest'
import { legacy } from '../support/wire.ts'

export const REVISIONS = ['2025-11-25', '2025-06-18', '2025-03-26']

export const rpc = (id, method, params) => ({ jsonrpc: '2.0', id, method, params })

/** The same session, as the second isolate serves it. */
export const onSecond = (server, { sessionId, headers }) =>
  legacy(server.secondUrl, { sessionId, version: headers['mcp-protocol-version'] })

/** Calls a tool, and waits for its first request to the client. */
export async function asked(client, name, args) {
  const reply = await client.open('tools/call', { name, arguments: args })
  const find = () => reply.messages.find(({ id, method }) => id && method)
  await expect.poll(find).toBeDefined()
  return { reply, question: find() }
}

/** The first Session object to wake after this call. */
export async function nextSessionObject(server) {
  const known = new Set((await server.woken('Session')).map(({ id }) => id))
  const find = async () => (await server.woken('Session')).find(({ id }) => !known.has(id))
  return async () => {
    await expect.poll(find).toBeDefined()
    return find()
  }
}
