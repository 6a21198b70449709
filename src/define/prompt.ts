import type { ContentBlock, Role } from '../wire/types.ts'
import type { Context } from './context.ts'
import type { Completer, ModuleBase } from './module.ts'
import type { Arguments, Awaitable, Schema } from './schema.ts'

export interface PromptDefinition<Input extends Schema | undefined = Schema | undefined>
  extends ModuleBase {
  input?: Input
  /** One message from the user, or several messages. */
  run(
    args: Arguments<Input>,
    ctx: Context,
  ): Awaitable<string | readonly { role: Role; content: string | ContentBlock }[]>
  complete?: { [Name in keyof Arguments<Input>]?: Completer }
}

export type Prompt<Input extends Schema | undefined = Schema | undefined> =
  PromptDefinition<Input> & { readonly kind: 'prompt' }

export function prompt<Input extends Schema | undefined = undefined>(
  definition: PromptDefinition<Input>,
): Prompt<Input> {
  return { ...definition, kind: 'prompt' }
}
