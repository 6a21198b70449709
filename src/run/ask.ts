import { digest } from '../platform/digest.ts'
import type { ClientCapabilities, InputRequest } from '../wire/types.ts'
import type { Round } from './round.ts'

/** The value that a response gives, or that it gives none and how to ask this time. */
export type Reading<Value> = { value: Value } | { again: InputRequest }

export interface Asking<Value> {
  request: InputRequest
  /** What the client would have to declare first, if it has not. */
  lacks: ClientCapabilities | undefined
  read(response: unknown): Reading<Value> | Promise<Reading<Value>>
  /** Checked until it first holds, and not in the rounds after that. */
  until?: (value: Value) => unknown
}

/** Returns the journal's answer to this question, or parks the handler so that it gets asked. */
export async function ask<Value>(round: Round, key: string, asking: Asking<Value>): Promise<Value> {
  const { question, reading } = await round.track(lookUp(round, key, asking))
  if ('value' in reading) return reading.value
  if (asking.lacks) return round.park({ lacks: asking.lacks })
  if (round.isOver) return round.park({})
  round.stage.journal.set(key, { kind: 'asked', question })
  return round.park({ question: { key, digest: question, request: reading.again } })
}

async function lookUp<Value>(
  { stage: { journal } }: Round,
  key: string,
  { request, read, until }: Asking<Value>,
): Promise<{ question: string; reading: Reading<Value> }> {
  const question = await digest(JSON.stringify(request))
  const answer = journal.answer(key, question)
  if (!answer) return { question, reading: { again: request } }
  // A copy, or a handler that changed its answer would find it changed in the next round.
  const reading = await read(structuredClone(answer.response))
  if (until && 'value' in reading && !answer.isSettled) {
    if (!(await until(reading.value))) return { question, reading: { again: request } }
    journal.set(key, { ...answer, isSettled: true })
  }
  return { question, reading }
}
