import { DurableObject } from 'cloudflare:workers'
import { getLongText, putLongText } from '../platform/long-text.ts'
import type { StepResult } from '../run/journal.ts'

const stepKey = (key: string): string => `v1:step:${JSON.stringify(key)}`
const journalKey = (key: string): string => `v1:journal:${key}`

/** One call's finished steps, and its journals that were too large to travel. */
export class Steps extends DurableObject {
  /** Undefined comes of a request that went away in the middle of the step. */
  readonly #running = new Map<string, Promise<StepResult | undefined>>()

  /**
   * Calls `work` back in the request that asks first, and gives the others its result. The claim
   * is the open call itself, so it ends when that request dies, and needs no lease to run out.
   */
  async once(key: string, work: () => Promise<StepResult>, keepMs: number): Promise<StepResult> {
    for (let other = this.#running.get(key); other; other = this.#running.get(key)) {
      const result = await other
      if (result) return result
    }
    const finished = getLongText(this.ctx.storage.kv, stepKey(key))
    if (finished !== undefined) return JSON.parse(finished)

    const { promise, resolve } = Promise.withResolvers<StepResult | undefined>()
    this.#running.set(key, promise)
    let result: StepResult | undefined
    try {
      result = await work()
      // A failure is not kept, so that sending the state again later tries the step again.
      if (result.kind === 'done') await this.#put(stepKey(key), JSON.stringify(result), keepMs)
      return result
    } finally {
      this.#running.delete(key)
      resolve(result)
    }
  }

  saveJournal(key: string, json: string, keepMs: number): Promise<void> {
    return this.#put(journalKey(key), json, keepMs)
  }

  loadJournal(key: string): string | undefined {
    return getLongText(this.ctx.storage.kv, journalKey(key))
  }

  override alarm(): Promise<void> {
    return this.ctx.storage.deleteAll()
  }

  #put(key: string, text: string, keepMs: number): Promise<void> {
    putLongText(this.ctx.storage.kv, key, text)
    return this.ctx.storage.setAlarm(Date.now() + keepMs)
  }
}
