import type { JsonObject } from '../wire/json.ts'
import type { Icon } from '../wire/types.ts'
import type { BaseContext, Caller } from './context.ts'
import type { Awaitable } from './schema.ts'

/** What a tool, a resource and a prompt can all have. */
export interface ModuleBase {
  description?: string
  title?: string
  icons?: Icon[]
  /** Listed for everyone, usable only with all of these. */
  scopes?: string[]
  /** A caller for whom this is not true is answered as if the module did not exist. */
  visible?: (caller: Caller) => boolean
  /** Published as it is. */
  _meta?: JsonObject
}

/** Suggests values for what the user has typed. `others` are the arguments already filled in. */
export type Completer = (
  typed: string,
  ctx: BaseContext,
  others: Record<string, string>,
) => Awaitable<readonly string[]>
