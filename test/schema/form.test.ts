import { expect, test } from 'vitest'
import * as z from 'zod'
import { toJsonSchema } from '../../src/schema/convert.ts'
import { toForm } from '../../src/schema/form.ts'

const formOf = (schema) => toForm(toJsonSchema(schema, 'input'))
const titled = z.union([z.literal('s').meta({ title: 'Small' }), z.literal('l')])
const options = [
  { const: 's', title: 'Small' },
  { const: 'l', title: 'l' },
]
const choice = { type: 'string', enum: ['a', 'b'] }

test.each([
  [
    { type: 'string', minLength: 1, description: 'Who' },
    z.string().min(1).regex(/a/).describe('Who'),
  ],
  [{ type: 'string', format: 'email' }, z.email()],
  [{ type: 'string', format: 'uri' }, z.url()],
  [{ type: 'string', format: 'date' }, z.iso.date()],
  [{ type: 'string' }, z.uuid()],
  [{ type: 'string' }, z.string().nullable().default(null)],
  [{ type: 'string' }, z.string().transform(Number)],
  [{ type: 'integer', default: 3 }, z.int().default(3)],
  [{ type: 'integer', minimum: 1 }, z.int().positive()],
  [{ type: 'number', minimum: 0, maximum: 1 }, z.number().min(0).max(1).nullish()],
  [{ type: 'boolean' }, z.literal(true)],
  [choice, z.enum(['a', 'b'])],
  [choice, z.enum(['a', 'b']).nullable()],
  [choice, z.union([z.literal('a'), z.literal('b')])],
  [choice, z.union([z.literal('a'), z.literal('b'), z.null()])],
  [{ ...choice, enumNames: ['A', 'B'] }, z.enum(['a', 'b']).meta({ enumNames: ['A', 'B'] })],
  [{ type: 'string', oneOf: options }, titled],
  [{ type: 'array', maxItems: 1, items: choice }, z.array(z.enum(['a', 'b'])).max(1)],
  [{ type: 'array', items: { anyOf: options } }, z.array(titled)],
])('a field is shown as %j', (shown, field) => {
  expect(formOf(z.object({ field })).properties.field).toEqual(shown)
})

test('only a field with no default is required', () => {
  const schema = z.object({ a: z.string(), b: z.string().optional(), c: z.string().default('') })
  expect(formOf(schema).required).toEqual(['a'])
})

test.each([
  ['an object', z.object({ city: z.string() })],
  ['free strings', z.array(z.string())],
  ['a tuple', z.tuple([z.enum(['a', 'b'])])],
  ['a record', z.record(z.string(), z.string())],
  ['mixed types', z.union([z.string(), z.number()])],
  ['anything', z.unknown()],
  ['a date', z.date()],
])('a field of %s is refused by its name', (_, address) => {
  expect(() => formOf(z.object({ name: z.string(), address }))).toThrow('the field "address"')
})

test('a form that is not an object is refused', () => {
  expect(() => formOf(z.boolean())).toThrow('z.object')
})
