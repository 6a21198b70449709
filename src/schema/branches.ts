// How well a value suits one branch of a union.
import { isObject } from '../wire/json.ts'
import {
  admits,
  allows,
  type JsonSchema,
  resolveRef,
  type Subschema,
  typeOf,
} from './json-schema.ts'

/** The faults of this value itself, and not of what it holds. */
export function misfitsOf(value: unknown, schema: JsonSchema, root: JsonSchema): number {
  if (!allows(schema, value, root)) return 1
  if (!isObject(value) || !schema.required) return 0
  return schema.required.filter((key) => !Object.hasOwn(value, key)).length
}

/** Rules a branch out by its type, or by a tag that names another. */
export function couldMatch(value: object, branch: Subschema, root: JsonSchema): boolean {
  if (!admits(branch, typeOf(value), root)) return false
  if (typeof branch === 'boolean' || !isObject(value)) return true
  if (branch.$ref) return couldMatch(value, resolveRef(branch.$ref, root), root)
  return (branch.required ?? []).every((key) => {
    const field = branch.properties?.[key] ?? true
    const tag = value[key]
    return !admits(field, typeOf(tag), root) || allows(field, tag, root)
  })
}

/** A model that sees a union as one object fills the other branches' fields with null. */
export function isOfSibling(key: string, siblings: Subschema[] = []): boolean {
  return siblings.some((branch) => isObject(branch) && Object.hasOwn(branch.properties ?? {}, key))
}
