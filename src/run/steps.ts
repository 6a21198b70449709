import type { RetryPolicy } from '../define/context.ts'
import { ToolError } from '../define/tool.ts'
import { digest } from '../platform/digest.ts'
import type { StepResult } from './journal.ts'
import { enclosingStep, type Round } from './round.ts'
import { waitFor } from './sleep.ts'

type Work = (idempotencyKey: string) => unknown

interface Attempt {
  result: StepResult
  /** What was thrown, if it was thrown in this request. */
  error?: unknown
}

export async function step(
  round: Round,
  name: string,
  work: Work,
  { retries = 0, delayMs = 1000, backoff = 2 }: Partial<RetryPolicy> = {},
): Promise<unknown> {
  const key = round.use(name, 'step')
  const { journal, sliceEndsAt = Infinity } = round.stage
  for (;;) {
    const known = journal.get(key)
    if (known?.kind === 'done' || known?.kind === 'failed') return unwrap({ result: known })
    if (known?.kind === 'retrying') await waitFor(round, known.at)
    if (round.host.isCancelled) throw new DOMException('The call was cancelled.', 'AbortError')
    // A step inside another goes on, since the round is waiting for the outer one.
    const mustYield = round.isOver || Date.now() >= sliceEndsAt
    if (mustYield && !enclosingStep.getStore()) return round.park({ wakeAt: Date.now() })

    const running = attempt(round, key, work)
    // A client that leaves must not cut off a step that is halfway through.
    round.host.waitUntil(running.catch(() => {}))
    const outcome = await round.track(running)
    const attempts = known?.kind === 'retrying' ? known.attempts + 1 : 1
    const { result } = outcome
    if (result.kind === 'done' || result.isToolError || attempts > retries) {
      // A failure is kept too: a handler that caught it must take the same branch next round.
      journal.set(key, result)
      return unwrap(outcome)
    }
    const at = Date.now() + delayMs * backoff ** (attempts - 1)
    journal.set(key, { kind: 'retrying', attempts, at })
  }
}

async function attempt(round: Round, key: string, work: Work): Promise<Attempt> {
  const { journal, claim } = round.stage
  const idempotencyKey = await digest(JSON.stringify([journal.callId, key]))
  let error: unknown
  const run = async (): Promise<StepResult> => {
    try {
      const value = await enclosingStep.run({ key, keys: new Set() }, work, idempotencyKey)
      return { kind: 'done', json: JSON.stringify(value) }
    } catch (thrown) {
      // This request's cancellation is no failure of the step, so a duplicate may take it over.
      if (round.host.isCancelled) throw thrown
      error = thrown
      const message = thrown instanceof Error ? thrown.message : String(thrown)
      return { kind: 'failed', message, isToolError: thrown instanceof ToolError }
    }
  }
  const result = await (claim ? claim(key, run) : run())
  return { result, error }
}

function unwrap({ result, error }: Attempt): unknown {
  if (result.kind === 'done') return result.json === undefined ? undefined : JSON.parse(result.json)
  throw error ?? new (result.isToolError ? ToolError : Error)(result.message)
}
