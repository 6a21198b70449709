// When a round is sent again, each of its steps has already run. So whatever the Worker changes
// while it answers the duplicate is a side effect outside a step.
import { isDeepStrictEqual } from 'node:util'
import type { JsonObject } from '../wire/json.ts'
import { type Connection, request } from './connection.ts'
import { type Call, converse, converseAsLegacy, type Outcome } from './conversation.ts'
import type { Instance } from './instance.ts'
import { changedPlaces, copyStorage, fingerprints, removeStorage } from './stored.ts'

export async function converseTheHardWay(
  instance: Instance,
  connection: Connection,
  call: Call,
): Promise<Outcome> {
  const dataBefore = copyStorage(instance.storage)
  try {
    const outcome = await converse(connection, call, async (sent, reply) => {
      // A running task writes as it pleases, and could not be told from the duplicate.
      if (reply.resultType !== 'task') await sendAgain(instance, connection, call, sent, reply)
    })
    // A 2025 client has no tasks.
    if (outcome.taskId) return outcome

    const twin = await instance.twin(dataBefore)
    try {
      const result = await converseAsLegacy({ ...connection, url: twin.url }, call)
      // Results may hold new ids and times, so only their success is compared.
      if (result && Boolean(result.isError) !== Boolean(outcome.result.isError)) {
        throw new Error(`Its result was ${JSON.stringify(result)}.`)
      }
    } catch (cause) {
      const { message } = Object(cause)
      throw new Error(`${call.name} went differently for a 2025 client. ${message}`, { cause })
    } finally {
      await twin.close()
    }
    return outcome
  } finally {
    removeStorage(dataBefore)
  }
}

async function sendAgain(
  { storage, name: worker, writes }: Instance,
  connection: Connection,
  { name, method }: Call,
  sent: JsonObject,
  first: JsonObject,
): Promise<void> {
  const before = fingerprints(storage, worker)
  const writesBefore = writes.length
  const second = await request(connection, method, sent)
  const effects = [
    ...changedPlaces(before, fingerprints(storage, worker)).map((place) => `wrote to ${place}`),
    ...writes.slice(writesBefore).map((write) => `sent ${write}`),
  ]
  if (effects.length > 0) {
    throw new Error(
      `${name} has a side effect outside a step: when a round was sent twice, it ` +
        `${effects.join(' and ')} again. Wrap that in ctx.step().`,
    )
  }

  const [once, twice] = [first, second].map(({ requestState: _, ...rest }) => rest)
  if (!isDeepStrictEqual(once, twice)) {
    throw new Error(
      `${name} replied differently when a round was sent twice, so it reads or changes something ` +
        `outside a step. Wrap that in ctx.step().\n${JSON.stringify(once)}\n${JSON.stringify(twice)}`,
    )
  }
}
