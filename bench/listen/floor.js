// The least that can deliver to a crowd: one object that holds every stream and writes the same
// bytes to each. It stores nothing, never hibernates, and drops every stream when it restarts.
import { DurableObject } from 'cloudflare:workers'

const encoder = new TextEncoder()

function event(method, params) {
  const _meta = { 'io.modelcontextprotocol/subscriptionId': 1 }
  const message = JSON.stringify({ jsonrpc: '2.0', method, params: { _meta, ...params } })
  return encoder.encode(`event: message\ndata: ${message}\n\n`)
}

export class Floor extends DurableObject {
  #writers = new Map()

  async fetch(request) {
    const { method, params } = await request.json()
    if (method === 'tools/call') {
      const bytes = event('notifications/resources/updated', params.arguments)
      for (const writer of this.#writers.get(params.arguments.uri)) writer.write(bytes)
      return Response.json({ result: {} })
    }
    const { readable, writable } = new IdentityTransformStream()
    const writer = writable.getWriter()
    for (const uri of params.notifications.resourceSubscriptions) {
      if (!this.#writers.has(uri)) this.#writers.set(uri, [])
      this.#writers.get(uri).push(writer)
    }
    writer.write(event('notifications/subscriptions/acknowledged', {}))
    return new Response(readable, { headers: { 'content-type': 'text/event-stream' } })
  }
}

export default { fetch: (request, env) => env.FLOOR.getByName('floor').fetch(request) }
