import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'

/** A zod schema, or any other Standard Schema that can describe itself as JSON Schema. */
export type Schema = StandardSchemaV1 & StandardJSONSchemaV1

/** What a schema gives once it has checked a value. */
export type Checked<S extends Schema> = StandardSchemaV1.InferOutput<S>

/** What a schema takes, before its defaults and transforms. */
export type Unchecked<S extends Schema> = StandardSchemaV1.InferInput<S>

export type Arguments<S extends Schema | undefined> = S extends Schema
  ? Checked<S>
  : Record<string, unknown>

export type Awaitable<T> = T | Promise<T>

/** `T` as it comes back from JSON: a date, for one, is a string by then. */
export type AfterJson<T> = unknown extends T
  ? T
  : T extends { toJSON(): infer Json }
    ? Json
    : T extends Map<unknown, unknown> | Set<unknown>
      ? Record<string, never>
      : T extends object
        ? { [Key in keyof T]: AfterJson<T[Key]> }
        : T
