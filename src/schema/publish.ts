// Turns an author's schemas into JSON Schema that every host can take.
import type { Schema } from '../define/schema.ts'
import { closeObjects } from './close.ts'
import { toJsonSchema } from './convert.ts'
import { admits, type JsonSchema, mapSubschemas } from './json-schema.ts'
import { outline } from './outline.ts'

const LOOK_AROUND = /\(\?<?[=!]/
/** Keywords that a validator of draft 7 would read differently, or not at all. */
const NEWER_KEYWORD = /"(?:\$\w+|prefixItems|(?:unevaluated|dependent)\w+|m(?:in|ax)Contains)":/

export function publishInput(schema: Schema | undefined): JsonSchema {
  // Some model APIs refuse an object that has no `properties`.
  if (!schema) return { type: 'object', properties: {} }
  const published = toJsonSchema(schema, 'input')
  if (!admits(published, 'object', published)) {
    throw new Error('arguments are always an object. Wrap the schema in z.object({ ... }).')
  }
  const { $schema, ...input } = closeObjects(portable(published, 'input'))
  // Every tool's schema is sent to the model, so the default dialect is named only where it matters.
  const dialect = NEWER_KEYWORD.test(JSON.stringify(input)) && { $schema }
  return { ...dialect, ...input, type: 'object' }
}

/**
 * Model APIs refuse a whole list for one `anyOf`, `oneOf` or `allOf` at the root of an input. So
 * the root lists every field, and the exact rule moves under a condition that always holds.
 */
export function withPlainRoot(input: JsonSchema): JsonSchema {
  const { anyOf, oneOf, allOf, ...root } = input
  // Beside fields that are described, they are the author's own `.meta()`.
  const hasFields = Object.values(input.properties ?? {}).some((field) => Object.keys(field).length)
  if (hasFields || !(anyOf ?? oneOf ?? allOf)) return input
  const rule = { anyOf, oneOf, allOf }
  // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword, and never a function.
  return { ...root, ...outline(rule), if: { type: 'object' }, then: rule }
}

export function publishOutput(schema: Schema): JsonSchema {
  // 2020-12 is the default dialect, and validators in older clients fail on seeing it named.
  const { $schema: _, ...published } = portable(toJsonSchema(schema, 'output'), 'output')
  const others = ['string', 'number', 'boolean', 'array', 'null']
  const isObject = !others.some((type) => admits(published, type, published))
  return isObject ? { ...published, type: 'object' } : published
}

function portable(schema: JsonSchema, side: 'input' | 'output'): JsonSchema {
  const copy = mapSubschemas(schema, (subschema) => portable(subschema, side))
  // Some model APIs reject a whole list for one such pattern. The author's schema still checks it.
  if (typeof copy.pattern === 'string' && LOOK_AROUND.test(copy.pattern)) delete copy.pattern
  if (Object.keys(Object(copy.patternProperties)).some((key) => LOOK_AROUND.test(key))) {
    delete copy.patternProperties
    copy.additionalProperties = true
  }
  // A validator of an older draft skips `prefixItems`, and holds every item of a tuple to `items`.
  const { prefixItems, items } = copy
  if (prefixItems?.length && items === false) {
    return { ...copy, items: { anyOf: prefixItems }, maxItems: prefixItems.length }
  }
  if (prefixItems && items && side === 'output') copy.items = { anyOf: [...prefixItems, items] }
  return copy
}
