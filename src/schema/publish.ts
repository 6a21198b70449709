// Turns an author's schemas into JSON Schema that every host can take.
import type { Schema } from '../define/schema.ts'
import { toJsonSchema } from './convert.ts'
import { admits, type JsonSchema, mapSubschemas } from './json-schema.ts'

const LOOK_AROUND = /\(\?<?[=!]/

/** Under these keywords a schema describes only part of an object, so it must stay open. */
const PARTIAL = new Set(['allOf', 'not', 'if', 'then', 'else', 'dependentSchemas'])

export function publishInput(schema: Schema | undefined): JsonSchema {
  // Some model APIs refuse an object that has no `properties`.
  if (!schema) return { type: 'object', properties: {} }
  const published = toJsonSchema(schema, 'input')
  if (!admits(published, 'object', published)) {
    throw new Error('arguments are always an object. Wrap the schema in z.object({ ... }).')
  }
  return { ...close(dropLookArounds(published), false), type: 'object' }
}

export function publishOutput(schema: Schema): JsonSchema {
  // 2020-12 is the default dialect, and validators in older clients fail on seeing it named.
  const { $schema: _, ...published } = dropLookArounds(toJsonSchema(schema, 'output'))
  const others = ['string', 'number', 'boolean', 'array', 'null']
  const isObject = !others.some((type) => admits(published, type, published))
  return isObject ? { ...published, type: 'object' } : published
}

/** Some model APIs reject a whole list for one such pattern. The author's schema still checks it. */
function dropLookArounds(schema: JsonSchema): JsonSchema {
  const copy = mapSubschemas(schema, dropLookArounds)
  if (typeof copy.pattern === 'string' && LOOK_AROUND.test(copy.pattern)) delete copy.pattern
  return copy
}

/** zod drops a key that it does not know. A misspelt argument should be an error instead. */
function close(schema: JsonSchema, isPartial: boolean): JsonSchema {
  const copy = mapSubschemas(schema, (subschema, keyword) => {
    const isBranch = keyword === 'anyOf' || keyword === 'oneOf'
    return close(
      subschema,
      PARTIAL.has(keyword) || (isBranch && (isPartial || !!schema.properties)),
    )
  })
  const saysSo = ['additionalProperties', 'patternProperties', 'unevaluatedProperties']
  if (copy.properties && !isPartial && !saysSo.some((keyword) => keyword in copy)) {
    copy.additionalProperties = false
  }
  return copy
}
