// Clients that show the wire as it is. The official ones hide statuses, headers and retries.
import { expect } from 'vitest'

export const MODERN = '2026-07-28'
export const EVERYTHING = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} }
export const TASKS = { extensions: { 'io.modelcontextprotocol/tasks': {} } }

export const accept = (content) => ({ action: 'accept', content })
export const textOf = ({ result }) => result.content.map(({ text }) => text).join('\n')

/** A response whose messages, from JSON or from SSE, collect in `messages` as they come. */
export class Reply {
  messages = []
  keepAlives = 0
  hasEnded = false
  #abort

  constructor(response, abort) {
    this.status = response.status
    this.headers = response.headers
    this.isStream = response.headers.get('content-type') === 'text/event-stream'
    this.#abort = abort
    this.ended = this.#read(response).then(() => {
      this.hasEnded = true
      return this
    })
  }

  get result() {
    return this.messages.at(-1)?.result
  }

  get error() {
    return this.messages.at(-1)?.error
  }

  /** The notifications or requests of one method so far. */
  of(method) {
    return this.messages.filter((message) => message.method === method)
  }

  /** Waits for at least `count` messages of one method, and gives them all. */
  async waitFor(method, count = 1) {
    await expect.poll(() => this.of(method).length).toBeGreaterThanOrEqual(count)
    return this.of(method)
  }

  close() {
    this.#abort.abort()
  }

  async #read(response) {
    if (!this.isStream) {
      this.text = await response.text()
      if (this.text) this.messages = [JSON.parse(this.text)].flat()
      return
    }
    let rest = ''
    try {
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        const events = (rest + text).split('\n\n')
        rest = events.pop()
        for (const event of events) {
          const data = event.match(/^data: ([^\n]*)/m)?.[1]
          if (data) this.messages.push(JSON.parse(data))
          else this.keepAlives++
        }
      }
    } catch (error) {
      if (error instanceof SyntaxError) throw error
      this.wasCutOff = true
    }
  }
}

/** Resolves once the headers are in, and for JSON the body too. A null header is left out. */
export async function open(url, body, headers = {}, method = 'POST') {
  const all = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...headers,
  }
  const abort = new AbortController()
  const response = await fetch(url, {
    method,
    headers: Object.entries(all).filter(([, value]) => value != null),
    body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
    signal: abort.signal,
  })
  const reply = new Reply(response, abort)
  return reply.isStream ? reply : reply.ended
}

export const send = async (...request) => (await open(...request)).ended

const headerText = (text) =>
  /^[!-~]*$/.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`

/** `open` resolves at the headers, and `request` and `call` at the end of the reply. */
function clientOf(openRequest) {
  const request = async (...given) => (await openRequest(...given)).ended
  const call = (name, args, params, headers) =>
    request('tools/call', { name, arguments: args, ...params }, headers)
  return { open: openRequest, request, call }
}

export function modern(url, { token, capabilities = EVERYTHING, headers: always } = {}) {
  let id = 0
  const client = clientOf((method, params = {}, headers = {}) => {
    const name = params.name ?? params.taskId ?? params.uri
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': MODERN,
      'io.modelcontextprotocol/clientCapabilities': capabilities,
      ...params._meta,
    }
    return open(
      url,
      { jsonrpc: '2.0', id: ++id, method, params: { ...params, _meta } },
      {
        'mcp-protocol-version': MODERN,
        'mcp-method': method,
        'mcp-name': typeof name === 'string' ? headerText(name) : null,
        authorization: token && `Bearer ${token}`,
        ...always,
        ...headers,
      },
    )
  })
  return {
    ...client,
    /** Resolves once acknowledged, or refused. */
    async listen(notifications) {
      const reply = await client.open('subscriptions/listen', { notifications })
      if (reply.isStream) await reply.waitFor('notifications/subscriptions/acknowledged')
      return reply
    },
  }
}

/** Initializes a session, or with `sessionId` goes on with one. Request ids count from 1. */
export async function legacy(url, setup = {}) {
  const { version = '2025-11-25', capabilities = EVERYTHING, token } = setup
  const authorization = token && `Bearer ${token}`
  const clientInfo = { name: 'wire', version: '1' }
  const params = { protocolVersion: version, capabilities, clientInfo }
  const initialized = setup.sessionId
    ? undefined
    : await send(url, { jsonrpc: '2.0', id: 0, method: 'initialize', params }, { authorization })
  const sessionId = setup.sessionId ?? initialized.headers.get('mcp-session-id')
  const headers = { authorization, 'mcp-session-id': sessionId, 'mcp-protocol-version': version }
  const post = (message, more) => open(url, { jsonrpc: '2.0', ...message }, { ...headers, ...more })
  let id = 0
  return {
    ...clientOf((method, params, more) => post({ id: ++id, method, params }, more)),
    initialized,
    sessionId,
    headers,
    /** Any message: a notification, or the response to a question. */
    post,
    /** The GET stream. */
    stream: () => open(url, undefined, { ...headers, accept: 'text/event-stream' }, 'GET'),
  }
}
