// Requests that fetch cannot make: another Host, no Accept, a body in chunks.
import { once } from 'node:events'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import { MODERN } from '../support/wire.ts'

export const callHeaders = (name) => ({
  'content-type': 'application/json',
  'mcp-protocol-version': MODERN,
  'mcp-method': 'tools/call',
  'mcp-name': name,
})

export function callBody(name, args, id = 1) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
  }
  return JSON.stringify({
    jsonrpc: '2.0',
    id,
    method: 'tools/call',
    params: { name, arguments: args, _meta },
  })
}

/** `write` sends the body. Gives the status, with the members of the JSON reply. */
export async function post(url, headers, write) {
  const outgoing = request(url, { method: 'POST', headers, agent: false })
  try {
    const [[response]] = await Promise.all([once(outgoing, 'response'), write(outgoing)])
    return { status: response.statusCode, ...(await json(response)) }
  } finally {
    outgoing.on('error', () => {}).destroy()
  }
}
