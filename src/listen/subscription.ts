import type { Identity } from '../auth/identity.ts'
import type { Digests } from '../catalog/manifest.ts'
import { backOff, retrying } from '../platform/objects.ts'
import { asRpcError, RpcError, tooManyRequests, unavailable, unexpected } from '../wire/errors.ts'
import { rootOf } from './hub.ts'
import { Link } from './link.ts'
import type { HubSettings } from './root.ts'
import {
  type Cursor,
  type HubEvent,
  type JoinRequest,
  type JoinResult,
  LIST_TOPICS,
  type Place,
  subjectKey,
} from './topics.ts'

const CONNECT_ATTEMPTS = 8

/** The client's stream. */
export interface Outlet {
  /** Bytes that were sent and that the client has not yet taken. */
  readonly unread: number
  readonly ended: Promise<void>
  send(message: string): void
  keepAlive(): void
  end(): void
  /** Ends it, and throws away what is unread. */
  abort(reason: string): void
}

export interface Listener {
  identity: Identity
  /** Where an earlier stream left off. By default, now. */
  from?: Place
  topics(): Promise<string[]>
  /** An event on this topic means that `topics` has changed. */
  reloadOn?: string
  /** Called once the hub has the subscription. */
  start(): Outlet
  hear(topic: string, outlet: Outlet): void
}

/** Relays a tenant's changes to one stream. Resolves when it has ended, to the place it reached. */
export type Listen = (listener: Listener) => Promise<Place>

type Joined = Extract<JoinResult, { kind: 'joined' }>

export class Subscription {
  readonly #listener: Listener
  readonly #limits: HubSettings['limits']
  readonly #stream = crypto.randomUUID()
  #digests: Digests
  #cursor: Cursor | undefined
  #shard: number | undefined
  #topics: string[] | undefined
  #link: Link | undefined
  #heard = 0
  #isOver = false

  constructor(listener: Listener, { limits, digests }: HubSettings) {
    this.#listener = listener
    this.#limits = limits
    this.#digests = listener.from?.digests ?? digests
    this.#cursor = listener.from?.cursor
  }

  async run(): Promise<Place> {
    let outlet: Outlet | undefined
    try {
      let joined = await this.#connect()
      outlet = this.#listener.start()
      this.#keepOpen(outlet)
      for (;;) {
        this.#catchUp(joined, outlet)
        await this.#link?.closed
        // All of a hub's listeners lose it at once, and must not all come back at once.
        if (this.#topics && !this.#isOver) await backOff(1 + Math.floor(Math.random() * 3))
        if (this.#isOver) break
        joined = await this.#connect()
      }
    } catch (error) {
      // Once the stream is open, ending it is the way to tell the client to listen again.
      if (!outlet) throw error
      asRpcError('listen', error)
    } finally {
      outlet?.end()
      this.#link?.close()
      await this.#leave()
    }
    return { cursor: this.#cursor as Cursor, digests: this.#digests } // Set by the first connect.
  }

  /** Takes a seat, opens the socket, and only then asks what it missed, so that there is no gap. */
  async #connect(): Promise<Joined> {
    const { caller } = this.#listener.identity
    this.#topics ??= await this.#listener.topics()
    const interest = { topics: this.#topics, subject: subjectKey(caller.subject) }
    for (let attempt = 1; ; attempt++) {
      try {
        if (this.#shard === undefined || !this.#cursor) {
          const seat = await this.#join(undefined)
          this.#shard = seat.shard
          this.#cursor ??= seat.place.cursor
        }
        this.#link = await Link.open(caller.tenant, this.#shard, this.#stream, interest)
        const joined = await this.#join({ ...interest, shard: this.#shard, after: this.#cursor })
        if (!this.#link.isOpen) throw new Error('The hub closed the socket.')
        return joined
      } catch (error) {
        this.#link?.close()
        if (error instanceof RpcError) throw error
        if (attempt === CONNECT_ATTEMPTS || this.#isOver || Object(error).overloaded) {
          throw unavailable(`The hub cannot be reached. ${unexpected('listen', error).message}`)
        }
        await backOff(attempt)
      }
    }
  }

  async #join(seated: JoinRequest['seated']): Promise<Joined> {
    const { caller, source, quota } = this.#listener.identity
    const request = { stream: this.#stream, quota: source === 'local' ? undefined : quota, seated }
    using result = await rootOf(caller.tenant).join(request)
    if (result.kind === 'joined') return { ...result }
    const limit = this.#limits.streamsPerCaller
    throw tooManyRequests(
      `A caller can hold ${limit} streams (limits.streamsPerCaller). Close one.`,
    )
  }

  #catchUp({ place, missed }: Joined, outlet: Outlet): void {
    const link = this.#link
    if (this.#isOver) link?.close()
    const topics = this.#topics ?? []
    // Where the missed events are unknown, anything may have changed.
    const changed = missed
      ? LIST_TOPICS.filter((list) => place.digests[list] !== this.#digests[list])
      : topics.filter((topic) => topic !== this.#listener.reloadOn)
    for (const topic of changed) if (topics.includes(topic)) this.#listener.hear(topic, outlet)
    this.#digests = place.digests

    if (missed) this.#deliver(missed, outlet)
    if (!link?.isOpen) return
    this.#cursor = place.cursor
    if (!missed && this.#listener.reloadOn) this.#reload()
    else link.relayTo((events) => this.#deliver(events, outlet))
  }

  #deliver(events: HubEvent[], outlet: Outlet): void {
    const { unreadBytes, streamEvents } = this.#limits
    const cursor = this.#cursor
    if (outlet.unread > unreadBytes) {
      outlet.abort(`The client left more than ${unreadBytes} bytes unread (limits.unreadBytes).`)
      this.#link?.close()
    }
    for (const { seq, topic } of events) {
      if (!cursor || !this.#link?.isOpen) return
      if (seq <= cursor.seq) continue
      cursor.seq = seq
      if (topic === this.#listener.reloadOn) this.#reload()
      else this.#listener.hear(topic, outlet)
      if (++this.#heard < streamEvents) continue
      outlet.end()
      this.#link.close()
    }
  }

  /** The cursor stays where it is, so the new topics are heard from this very point. */
  #reload(): void {
    this.#topics = undefined
    this.#link?.close()
  }

  #keepOpen(outlet: Outlet): void {
    const { keepAliveMs, streamMs } = this.#limits
    const { expiresAt = Infinity } = this.#listener.identity
    const life = Math.min(streamMs * (1 - Math.random() / 5), expiresAt - Date.now())
    const ending = setTimeout(() => outlet.end(), life)
    const ticking = setInterval(() => {
      outlet.keepAlive()
      this.#link?.ping()
    }, keepAliveMs)
    void outlet.ended.then(() => {
      this.#isOver = true
      clearTimeout(ending)
      clearInterval(ticking)
      this.#link?.close()
    })
  }

  /** If this fails, the hub's next sweep frees the seat. */
  async #leave(): Promise<void> {
    if (this.#shard === undefined) return
    const { tenant } = this.#listener.identity.caller
    await retrying(() => rootOf(tenant).leave(this.#stream)).catch((error) =>
      unexpected('the end of a listen', error),
    )
  }
}
