import { Ajv2020 } from 'ajv/dist/2020.js'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { describe } from '../../src/catalog/describe.ts'
import { tool } from '../../src/define/tool.ts'
import { Action, Fields } from '../fixtures/arguments/tools/_schemas.ts'

const described = (options) =>
  describe({ kind: 'tool', name: 'a', file: 'a.ts' }, async () => ({
    default: tool({ run() {}, ...options }),
  }))
const listed = async (options) => JSON.parse((await described(options)).entry.listing)
const published = async (input) => (await listed({ input })).inputSchema
const validatorOf = async (input) => new Ajv2020({ strict: false }).compile(await published(input))

test('a default or a transform is published by its input side, and a default is not required', async () => {
  const input = z.object({ size: z.string().transform(Number), page: z.number().default(1) })
  expect(await published(input)).toMatchObject({
    properties: { size: { type: 'string' }, page: { type: 'number', default: 1 } },
    required: ['size'],
    additionalProperties: false,
  })
})

test('a loose schema, and a tool with no input, allow other keys', async () => {
  for (const input of [z.looseObject({ a: z.string().optional() }), undefined]) {
    expect((await validatorOf(input))({ other: 1 })).toBe(true)
  }
})

test('a union as the whole input has a plain object at its root, and stays exact', async () => {
  const schema = await published(Action)
  expect(schema).toMatchObject({
    type: 'object',
    properties: {
      kind: { enum: ['say', 'move'] },
      text: { type: 'string' },
      steps: { type: 'array' },
    },
    required: ['kind'],
  })
  for (const keyword of ['anyOf', 'oneOf', 'allOf']) expect(schema).not.toHaveProperty(keyword)
  const isValid = await validatorOf(Action)
  expect(isValid({ kind: 'say', text: 'a' })).toBe(true)
  expect(isValid({ kind: 'say', steps: [1] })).toBe(false)
})

test('a loose branch of such a union may reuse the name of another’s field', async () => {
  const isValid = await validatorOf(
    z.union([z.object({ a: z.int() }), z.looseObject({ b: z.int() })]),
  )
  expect([isValid({ a: 'text', b: 1 }), isValid({ a: 'text' })]).toEqual([true, false])
})

test('an intersection takes the keys of all its parts, at any depth, and no others', async () => {
  const part = (name) => z.object({ inner: z.object({ [name]: z.int() }) }).describe(name)
  const Chain = z.object({
    get next() {
      return z.intersection(Chain, z.object({ weight: z.int() })).optional()
    },
  })
  const isValid = await validatorOf(z.object({ a: z.intersection(part('x'), part('y')), b: Chain }))
  const a = { inner: { x: 1, y: 2 } }
  expect(isValid({ a, b: { next: { weight: 1, next: { weight: 2 } } } })).toBe(true)
  expect(isValid({ a: { ...a, other: 1 }, b: {} })).toBe(false)
})

test('a schema used twice is inlined, even one with an id, and recursion keeps its reference', async () => {
  const place = z.object({ city: z.string() }).meta({ id: 'Place' })
  const schema = z.object({ from: place, to: z.array(place) })
  expect(JSON.stringify(await listed({ input: schema, output: schema }))).not.toMatch(
    /\$ref|\$defs/,
  )
  const isValid = await validatorOf(Fields)
  const tree = (size) => ({ tree: { children: [{ children: [{ size }] }] } })
  expect([isValid(tree(1)), isValid(tree('one'))]).toEqual([true, false])
})

test('no published pattern has a look-around, and other patterns stay', async () => {
  const schema = z.object({
    known: z.array(z.union([z.email(), z.hostname(), z.iso.duration(), z.emoji()])),
    own: z
      .string()
      .regex(/(?<!a)b/)
      .regex(/^(?=.*\d)/),
    keyed: z.looseRecord(z.string().regex(/^(?!_)/), z.string()),
    plain: z.string().regex(/^(?:a|b)$/),
  })
  const listing = await listed({ input: schema, output: schema })
  expect(JSON.stringify(listing)).not.toMatch(/\(\?<?[=!]/)
  expect(listing.inputSchema.properties.plain.pattern).toBe('^(?:a|b)$')
})

test('a tuple has a schema for its items, and stays exact', async () => {
  expect((await published(Fields)).properties.pair.items).toBeTypeOf('object')
  const isValid = await validatorOf(Fields)
  const pairs = [
    ['a', 1],
    [1, 'a'],
    ['a', 1, 1],
  ]
  expect(pairs.map((pair) => isValid({ pair }))).toEqual([true, false, false])
})

test.each([
  [/input: the field "when".*z\.iso\.datetime/, { input: z.object({ when: z.date() }) }],
  [/"rows\.id".*z\.int/, { input: z.object({ rows: z.array(z.object({ id: z.bigint() })) }) }],
  [/output: the field "tags".*z\.array/, { output: z.object({ tags: z.set(z.string()) }) }],
  [/"byId".*z\.record/, { input: z.object({ byId: z.map(z.string(), z.string()).optional() }) }],
  [/"n".*\.pipe/, { output: z.object({ n: z.string().transform(Number) }) }],
  [/input: arguments are always an object/, { input: z.array(z.string()) }],
  [/input: .*Use z\.object/, { input: { name: z.string() } }],
  [/"scope".*A tool has .*scopes/, { scope: ['a'] }],
])('a faulty tool is refused with its file and %s', async (message, options) => {
  expect(await described(options)).toEqual({
    kind: 'fault',
    file: 'a.ts',
    message: expect.stringMatching(message),
  })
})
