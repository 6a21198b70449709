import { setTimeout as sleep } from 'node:timers/promises'
import type { Manifest } from '../../catalog/manifest.ts'
import { Code } from '../../wire/errors.ts'
import { isObject, type JsonObject, tryParse } from '../../wire/json.ts'
import { type HeaderMap, modernHeaders, type Reply, send, valueAt } from '../local/http.ts'

const REOPEN_MS = 1000

export interface BridgeOptions {
  url: string
  manifest: Manifest
  token: string | undefined
  write(message: JsonObject | JsonObject[]): void
}

interface OpenRequest {
  isModern: boolean
  cancel: AbortController
}

/** Turns each line from a stdio client into an HTTP request, and the replies back into lines. */
export class Bridge {
  readonly #options: BridgeOptions
  readonly #open = new Map<unknown, OpenRequest>()
  readonly #work = new Set<Promise<void>>()
  #session: { id: string; stream: AbortController } | undefined
  /** A client may send on without waiting for `initialize`, which the rest needs the session of. */
  #initialized: Promise<void> = Promise.resolve()

  constructor(options: BridgeOptions) {
    this.#options = options
  }

  receive(line: string): void {
    const message = tryParse(line)
    const { id, method, params } = isObject(message) ? message : ({} as JsonObject)
    const headers = modernHeaders(message, this.#options.manifest)
    if (method === 'notifications/cancelled') {
      const cancelled = this.#open.get(valueAt(params, ['requestId']))
      cancelled?.cancel.abort()
      // Closing its stream is all that cancels a modern request.
      if (cancelled?.isModern) return
    }

    const isRequest = id !== undefined && method !== undefined
    const request = { isModern: headers !== undefined, cancel: new AbortController() }
    if (isRequest) this.#open.set(id, request)
    const work = this.#initialized
      .then(() => this.#relay(line, message, headers, request))
      .catch((error) => this.#fail(isRequest ? id : undefined, method, request, error))
      .finally(() => {
        this.#work.delete(work)
        if (this.#open.get(id) === request) this.#open.delete(id)
      })
    if (method === 'initialize') this.#initialized = work
    if (method !== 'subscriptions/listen') this.#work.add(work)
  }

  /** Resolves when all that has been received is answered, except listens, which never are. */
  async drained(): Promise<void> {
    await Promise.all(this.#work)
  }

  async #relay(
    line: string,
    message: unknown,
    modern: HeaderMap | undefined,
    { cancel: { signal } }: OpenRequest,
  ): Promise<void> {
    const { write } = this.#options
    const { id, method } = isObject(message) ? message : ({} as JsonObject)
    const isRequest = id !== undefined && method !== undefined
    const isNotice = !isRequest && isObject(message) && (method ?? id) !== undefined
    signal.throwIfAborted()
    // A cancelled legacy call is read to its end, for the server withdraws its questions there.
    const reply = await this.#send(line, modern, modern && signal)

    const responses: JsonObject[] = []
    for await (const received of reply.messages) {
      const isWithdrawal = received.method === 'notifications/cancelled'
      if (signal.aborted && !isWithdrawal) continue
      if (received.method !== undefined) write(received)
      else responses.push(reply.status === 401 ? withTokenHint(received) : received)
    }
    const [response] = responses
    if (Array.isArray(message) && reply.status === 200) {
      if (response) write(responses)
    } else if (isNotice) {
      if (response) console.error(valueAt(response, ['error', 'message']))
    } else if (response) {
      // A request that is refused before its body is read has no id in the response.
      write(isRequest ? { ...response, id } : response)
    } else if (isRequest) {
      throw new Error('The server ended the request without a response.')
    }
    if (reply.sessionId && method === 'initialize') await this.#begin(reply.sessionId)
  }

  #fail(id: unknown, method: unknown, { cancel }: OpenRequest, error: unknown): void {
    const { write } = this.#options
    const { message } = Object(error)
    if (cancel.signal.aborted) return
    if (id === undefined) console.error(message)
    else if (method !== 'subscriptions/listen') {
      write({ jsonrpc: '2.0', id, error: { code: Code.internal, message } })
    } else write({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } })
  }

  #send(body: string | undefined, modern?: HeaderMap, signal?: AbortSignal): Promise<Reply> {
    const { url, token } = this.#options
    const headers = { ...(modern ?? (this.#session && { 'mcp-session-id': this.#session.id })) }
    if (token) headers.authorization = `Bearer ${token}`
    return send(url, body, headers, signal)
  }

  /** Resolves once the session's stream is open, so that no call's notification comes before it. */
  async #begin(id: string): Promise<void> {
    this.#session?.stream.abort()
    this.#session = { id, stream: new AbortController() }
    const { signal } = this.#session.stream
    const opened = Promise.withResolvers<void>()
    const hold = async (): Promise<void> => {
      while (!signal.aborted) {
        try {
          const reply = await this.#send(undefined, undefined, signal).finally(opened.resolve)
          for await (const message of reply.messages) {
            if (message.method !== undefined) this.#options.write(message)
          }
          if (reply.status >= 400 && reply.status < 500) return
        } catch (error) {
          if (!signal.aborted) console.error(`Notifications paused: ${Object(error).message}`)
        }
        await sleep(REOPEN_MS)
      }
    }
    void hold()
    await opened.promise
  }
}

function withTokenHint(response: JsonObject): JsonObject {
  const error = isObject(response.error) ? response.error : {}
  const message = `${error.message} Over stdio, the token is MCP_TOKEN in the environment.`
  return { ...response, error: { ...error, message } }
}
