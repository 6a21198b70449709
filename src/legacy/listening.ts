// A session's subscriptions are kept in its object, and its GET stream listens to the tenant's hub.
// A change of subscriptions reaches the stream as an event, in order with the changes around it.
import { rootOf } from '../listen/hub.ts'
import { publish } from '../listen/notify.ts'
import type { Outlet } from '../listen/subscription.ts'
import { type Place, subjectKey } from '../listen/topics.ts'
import { retrying } from '../platform/objects.ts'
import { listenableUris, listsOffered, noticesFor } from '../protocol/interest.ts'
import { invalidParams, resourceNotFound } from '../wire/errors.ts'
import type { JsonObject } from '../wire/json.ts'
import { requiredString } from '../wire/params.ts'
import type { LegacyExchange } from './exchange.ts'
import { sessionObject } from './session.ts'
import type { SessionInfo } from './session-id.ts'

const sessionTopic = ({ key }: SessionInfo): string => `session:${key}`

function tellStream({ caller }: LegacyExchange, session: SessionInfo): Promise<void> {
  return publish(caller.tenant, [{ topic: sessionTopic(session), subject: subjectKey(undefined) }])
}

async function placeNow({ caller }: LegacyExchange, { digests }: SessionInfo): Promise<Place> {
  const { cursor } = await retrying(async () => rootOf(caller.tenant).place())
  return { cursor, digests }
}

export async function subscribe(
  params: JsonObject,
  exchange: LegacyExchange,
  session: SessionInfo,
): Promise<JsonObject> {
  const uri = requiredString(params.uri, 'uri')
  if ((await listenableUris([uri], exchange, 'refuse')).length === 0) throw resourceNotFound(uri)
  const { listenUris } = exchange.runtime.limits
  const now = await placeNow(exchange, session)
  if (
    !(await retrying(() =>
      sessionObject(session).subscribe(uri, now, listenUris, session.expiresAt),
    ))
  ) {
    throw invalidParams(`A session can subscribe to ${listenUris} URIs (limits.listenUris).`)
  }
  await tellStream(exchange, session)
  return {}
}

export async function unsubscribe(
  params: JsonObject,
  exchange: LegacyExchange,
  session: SessionInfo,
): Promise<JsonObject> {
  const uri = requiredString(params.uri, 'uri')
  await retrying(() => sessionObject(session).unsubscribe(uri, session.expiresAt))
  await tellStream(exchange, session)
  return {}
}

/** Holds the GET stream. It starts where the session's last one ended, and ends any that is open. */
export async function streamNotifications(
  exchange: LegacyExchange,
  session: SessionInfo,
): Promise<void> {
  const { runtime, identity } = exchange
  const { expiresAt } = session
  const openStream = exchange.requireStream()
  const stream = crypto.randomUUID()
  const now = await placeNow(exchange, session)
  const before = await retrying(async () => sessionObject(session).takeOver(stream, now, expiresAt))
  if (before.stream) await tellStream(exchange, session)

  let outlet: Outlet | undefined
  let notices = new Map<string, string[]>()
  let reached: Place | undefined
  try {
    reached = await runtime.listen({
      identity: { ...identity, expiresAt: Math.min(expiresAt, identity.expiresAt ?? Infinity) },
      from: before.place ?? now,
      reloadOn: sessionTopic(session),
      async topics() {
        const state = await retrying(async () => sessionObject(session).state())
        if (state.stream !== stream) outlet?.end()
        const uris = await listenableUris(state.uris, exchange, 'drop')
        notices = noticesFor(listsOffered(runtime.catalog.manifest), uris)
        return [sessionTopic(session), ...notices.keys()]
      },
      start() {
        outlet = openStream()
        // Some clients and proxies see no headers until the first byte.
        outlet.keepAlive()
        return outlet
      },
      hear(topic, to) {
        for (const message of notices.get(topic) ?? []) to.send(message)
      },
    })
  } finally {
    // What was written to a client that had already left was never heard, and is sent again.
    const place = exchange.visit.reply.stream?.wasLeft ? undefined : reached
    await retrying(() => sessionObject(session).handBack(stream, place, expiresAt))
  }
}
