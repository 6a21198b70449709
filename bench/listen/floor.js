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
  #streams = new Map()

  async fetch(request) {
    const { method, params } = await request.json()
    if (method === 'tools/call') {
      const bytes = event('notifications/resources/updated', params.arguments)
      for (const stream of this.#streams.get(params.arguments.uri)) stream.enqueue(bytes)
      return Response.json({ result: {} })
    }
    // An IdentityTransformStream is slower and larger, and would flatter the comparison.
    let stream
    const body = new ReadableStream({
      start(controller) {
        stream = controller
      },
    })
    for (const uri of params.notifications.resourceSubscriptions) {
      if (!this.#streams.has(uri)) this.#streams.set(uri, [])
      this.#streams.get(uri).push(stream)
    }
    stream.enqueue(event('notifications/subscriptions/acknowledged', {}))
    return new Response(body, { headers: { 'content-type': 'text/event-stream' } })
  }
}

export default { fetch: (request, env) => env.FLOOR.getByName('floor').fetch(request) }
