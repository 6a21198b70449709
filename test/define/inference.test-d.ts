// Checked by tsc, and never run. Nothing here has an annotation or a cast.
import { prompt, resource, result, tool } from 'edgemcp'
import { expectTypeOf } from 'vitest'
import * as z from 'zod'

// Arguments are what the schema gives, after its defaults and transforms.
tool({
  input: z.object({
    id: z.string(),
    limit: z.int().default(20),
    tag: z.enum(['a', 'b']).optional(),
    when: z.iso.date().transform((text) => new Date(text)),
  }),
  run(args) {
    expectTypeOf(args).toEqualTypeOf<{ id: string; limit: number; tag?: 'a' | 'b'; when: Date }>()
    // @ts-expect-error: there is no such argument.
    return args.limt
  },
})

tool({ run: (args) => expectTypeOf(args).toEqualTypeOf<Record<string, unknown>>() })

// @ts-expect-error: JSON Schema is not a schema that can check.
tool({ input: { type: 'object' }, run: () => '' })

// Results are what the output schema takes.
const output = z.object({ state: z.enum(['open', 'done']), tags: z.array(z.string()).default([]) })

tool({ output, run: () => ({ state: 'open' }) })
tool({ output, run: async () => ({ state: 'done', tags: ['a'] }) })
tool({ output, run: async ({ early }) => (early ? { state: 'open' } : { state: 'done' }) })
tool({
  output,
  input: z.object({ id: z.string() }),
  run: ({ id }) => ({ state: 'open', tags: [id] }),
})
tool({ output: z.array(z.enum(['a', 'b'])), run: async (_) => ['a'] })
tool({ output: z.enum(['a', 'b']), run: async (_) => 'a' })
tool({
  output,
  run: () => result({ content: [], structuredContent: { state: 'open', tags: ['a'] } }),
})
tool({
  output,
  run: async (_) => result({ content: [], structuredContent: { state: 'open', tags: ['a'] } }),
})
tool({ output, run: () => result({ content: [{ type: 'text', text: 'No.' }], isError: true }) })
tool({ run: () => result({ content: [{ type: 'image', data: '', mimeType: 'image/png' }] }) })
tool({ output: z.object({ any: z.json() }), run: () => ({ any: { a: [1, null] } }) })
tool({ output: z.tuple([z.string(), z.int()]), run: async () => ['a', 1] })

// @ts-expect-error: not one of the states.
tool({ output, run: () => ({ state: 'lost' }) })
// @ts-expect-error: the state is missing.
tool({ output, run: async () => ({ tags: [] }) })
// @ts-expect-error: text is not the output.
tool({ output, run: () => 'open' })
// @ts-expect-error: nothing is returned.
tool({ output, run() {} })
// @ts-expect-error: an explicit result is held to the output too.
tool({ output, run: () => result({ content: [], structuredContent: { state: 1 } }) })
// @ts-expect-error: an image needs its mimeType.
tool({ run: () => result({ content: [{ type: 'image', data: '' }] }) })

// An answer has content only once it is known to be accepted.
tool({
  async run(_, ctx) {
    const schema = z.object({ sure: z.boolean(), copies: z.int().default(1) })
    const answer = await ctx.elicit('form', { message: '', schema })
    // @ts-expect-error: the user may have declined.
    answer.content.sure
    if (answer.action === 'accept') {
      expectTypeOf(answer.content).toEqualTypeOf<{ sure: boolean; copies: number }>()
    }

    const consent = await ctx.elicit('url', {
      message: '',
      url: '',
      until: () => ctx.store.get('done'),
    })
    expectTypeOf(consent).toEqualTypeOf<{ action: 'accept' | 'decline' | 'cancel' }>()
    // @ts-expect-error: a question needs a schema or a URL.
    await ctx.elicit('neither', { message: '' })

    expectTypeOf((await ctx.roots('roots')).roots[0]?.uri).toEqualTypeOf<string | undefined>()
    expectTypeOf((await ctx.sample('model', { messages: [], maxTokens: 1 })).model).toBeString()
  },
})

// A step's result is typed as it comes back from JSON.
tool({
  async run(_, ctx) {
    const made = await ctx.step('make', async (key) => ({ key, at: new Date(), sizes: [1] }))
    expectTypeOf(made).toEqualTypeOf<{ key: string; at: string; sizes: number[] }>()
    // @ts-expect-error: the date is a string by now.
    made.at.getTime()
    expectTypeOf(await ctx.step('find', () => ctx.store.get<string>('a'))).toEqualTypeOf<
      string | undefined
    >()
    expectTypeOf(await ctx.step('save', () => ctx.store.put('a', 1))).toBeVoid()
  },
})

// Template variables come from the URI.
resource({
  uri: 'repo://{owner}/{+path}{?q,page}',
  read(variables) {
    expectTypeOf(variables.owner).toEqualTypeOf<string>()
    expectTypeOf(variables.path).toEqualTypeOf<string>()
    expectTypeOf(variables.page).toEqualTypeOf<string | undefined>()
    expectTypeOf<keyof typeof variables>().toEqualTypeOf<'owner' | 'path' | 'q' | 'page'>()
    return variables.q
  },
  allow: ({ owner }, ctx) => owner === ctx.caller.subject,
  complete: { owner: (typed) => [typed.trim()] },
})

// @ts-expect-error: there is no such variable.
resource({ uri: 'notes://{id}', read: ({ name }) => name })
// @ts-expect-error: a plain URI has no variables.
resource({ uri: 'notes://all', read: ({ id }) => id })
// @ts-expect-error: there is no such variable to complete.
resource({ uri: 'notes://{id}', read: () => '', complete: { name: () => [] } })
// @ts-expect-error: a resource is text or bytes.
resource({ uri: 'notes://all', read: () => ({ notes: [] }) })
// @ts-expect-error: only a handler can ask.
resource({ uri: 'notes://{id}', read: () => '', list: (ctx) => ctx.elicit })

// A prompt's arguments are inferred like a tool's.
const input = z.object({ topic: z.string() })

prompt({
  input,
  async run(args) {
    expectTypeOf(args).toEqualTypeOf<{ topic: string }>()
    return [{ role: 'user', content: { type: 'text', text: args.topic } }]
  },
  complete: { topic: (typed) => [typed.trim()] },
})

// @ts-expect-error: there is no such argument to complete.
prompt({ input, run: () => '', complete: { tone: () => [] } })
// @ts-expect-error: there is no such role.
prompt({ run: () => [{ role: 'system', content: '' }] })
