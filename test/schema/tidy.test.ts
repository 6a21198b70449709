import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { publishInput } from '../../src/schema/publish.ts'
import { tidy } from '../../src/schema/tidy.ts'

const RUNS = { seed: 20251125, numRuns: 300 }
const awkward = fc.constantFrom('', 'null', '5', 'true', 'True', '[]', '["a"]', '{"a":1}', 'a')

// A case is a schema with the values that it takes.
const scalars = [
  { schema: z.int(), values: fc.integer() },
  { schema: z.boolean(), values: fc.boolean() },
]
const texts = [
  { schema: z.string(), values: awkward },
  { schema: z.enum(['', '5']), values: fc.constantFrom('', '5') },
  { schema: z.unknown(), values: fc.oneof(awkward, fc.constant(null)) },
]
const arrayOf = ({ schema, values }) => ({
  schema: z.array(schema),
  values: fc.array(values, { maxLength: 3 }),
})
const recordOf = ({ schema, values }) => ({
  schema: z.record(z.string(), schema),
  values: fc.dictionary(fc.constantFrom('a', 'b', 'c'), values, { noNullPrototype: true }),
})
const objectOf = ([a, b]) => ({
  schema: z.object({ a: a.schema, b: b.schema.optional() }),
  values: fc.record({ a: a.values, b: b.values }, { requiredKeys: ['a'], noNullPrototype: true }),
})
const unionOf = ([a, b]) => ({
  schema: z.union([a.schema, b.schema]),
  values: fc.oneof(a.values, b.values),
})
const orNull = (some) => unionOf([some, { schema: z.null(), values: fc.constant(null) }])

function casesOf(leaves, depth, hasUnions) {
  if (depth === 0) return fc.constantFrom(...leaves)
  const inner = casesOf(leaves, depth - 1, hasUnions)
  const two = fc.tuple(inner, inner)
  const unions = hasUnions ? [two.map(unionOf), inner.map(orNull)] : []
  return fc.oneof(inner, inner.map(arrayOf), inner.map(recordOf), two.map(objectOf), ...unions)
}

const withValue = (cases, values) =>
  cases.chain((some) =>
    (values ?? some.values).map((a) => ({
      published: publishInput(z.object({ a: some.schema })),
      args: { a },
    })),
  )
const anyCase = casesOf([...scalars, ...texts], 4, true)

test('a valid argument never changes', () => {
  const property = fc.property(withValue(anyCase), ({ published, args }) => {
    const { value, unknownKeys } = tidy(args, published, 64)
    expect(value).toBe(args)
    expect(unknownKeys).toEqual([])
  })
  return fc.assert(property, { ...RUNS, numRuns: 1000 })
})

test('where no string is admitted, any parts may come as JSON text', () => {
  const cases = withValue(casesOf(scalars, 4, false))
  const property = fc.property(
    cases,
    fc.array(fc.boolean(), { minLength: 1 }),
    ({ published, args }, coins) => {
      let tosses = 0
      const quoteSome = (value) => {
        let inner = value
        if (Array.isArray(value)) inner = value.map(quoteSome)
        else if (typeof value === 'object') {
          inner = Object.fromEntries(
            Object.entries(value).map(([key, item]) => [key, quoteSome(item)]),
          )
        }
        return coins[tosses++ % coins.length] ? JSON.stringify(inner) : inner
      }
      expect(tidy({ a: quoteSome(args.a) }, published, 64)).toEqual({
        value: args,
        unknownKeys: [],
      })
    },
  )
  return fc.assert(property, RUNS)
})

test('whatever is sent, tidying leaves the original as it was', () => {
  const property = fc.property(
    withValue(
      anyCase,
      anyCase.chain(({ values }) => values),
    ),
    ({ published, args }) => {
      const before = JSON.stringify(args)
      tidy(args, published, 64)
      expect(JSON.stringify(args)).toBe(before)
    },
  )
  return fc.assert(property, RUNS)
})

test('unions in a recursive schema do not take exponential time', () => {
  const Node = z.lazy(() =>
    z.union([
      z.object({ next: Node.optional(), a: z.int() }),
      z.object({ next: Node.optional(), b: z.int() }),
    ]),
  )
  const chain = (b, depth) => (depth === 0 ? { b } : { b, next: chain(b, depth - 1) })
  expect(tidy(chain('1', 60), publishInput(Node), 64).value).toEqual(chain(1, 60))
})
