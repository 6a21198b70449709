import type { Annotations, CacheHints, Resource as Listing } from '../wire/types.ts'
import type { BaseContext, Context } from './context.ts'
import type { Completer, ModuleBase } from './module.ts'
import type { Awaitable } from './schema.ts'

type Expressions<Uri> = Uri extends `${string}{${infer Inside}}${infer Rest}`
  ? Inside | Expressions<Rest>
  : never

type Names<List> = List extends `${infer First},${infer Rest}`
  ? Names<First> | Names<Rest>
  : List extends `${infer Name}${'*' | `:${number}`}`
    ? Name
    : List

type Optional = '?' | '&' | '/' | '.' | '#'

type RequiredNames<Expression> = Expression extends `${Optional}${string}`
  ? never
  : Names<Expression extends `+${infer List}` ? List : Expression>

type OptionalNames<Expression> = Expression extends `${Optional}${infer List}` ? Names<List> : never

/** The variables of an RFC 6570 template: `a://{id}{?q}` has `id`, and perhaps `q`. */
export type Variables<Uri extends string> = string extends Uri
  ? Record<string, string>
  : { [Name in RequiredNames<Expressions<Uri>> & string]: string } & {
      [Name in OptionalNames<Expressions<Uri>> & string]?: string
    }

export type ListedResource = Omit<Listing, 'name'> & { name?: string }

export interface ResourceDefinition<Uri extends string = string> extends ModuleBase {
  /** A URI, or an RFC 6570 template. */
  uri: Uri
  mimeType?: string
  annotations?: Annotations
  /** By default a read is `private` and stale at once. */
  cache?: Partial<CacheHints>
  /** Text, bytes, or undefined if there is no such resource. */
  read(
    variables: Variables<Uri>,
    ctx: Context,
  ): Awaitable<string | Uint8Array | ArrayBuffer | undefined | null>
  /** Guards one URI. Where it is not true, that URI cannot be read, listed or listened to. */
  allow?(variables: Variables<Uri>, ctx: BaseContext): Awaitable<boolean>
  /** The resources of this template that `resources/list` shows. */
  list?(ctx: BaseContext): Awaitable<readonly ListedResource[]>
  complete?: { [Name in keyof Variables<Uri>]?: Completer }
}

export type Resource<Uri extends string = string> = ResourceDefinition<Uri> & {
  readonly kind: 'resource'
}

export function resource<const Uri extends string>(
  definition: ResourceDefinition<Uri>,
): Resource<Uri> {
  return { ...definition, kind: 'resource' }
}
