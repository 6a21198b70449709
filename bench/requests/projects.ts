// The same zod tools, written out as a project for each of the servers that are compared.

export type Files = Record<string, string>

const indices = (count: number): number[] => Array.from({ length: count }, (_, index) => index)

const description = (index: number): string =>
  `'Search collection ${index} for records that match a query, and say how many were asked for.'`

const input = (index: number): string => `z.object({
  query: z.string().min(1).describe('What to look for in collection ${index}.'),
  limit: z.int().min(1).max(100).default(10),
  tags: z.array(z.string()).optional(),
})`

/** It depends on the arguments, so that a right answer shows that they were parsed. */
const TEXT = "query.length + ' ' + limit + ' ' + tags.join()"
const HANDLER = `({ query, limit, tags = [] }) => ({ content: [{ type: 'text', text: ${TEXT} }] })`

const sharedTools = (count: number): string => `
  import * as z from 'zod'
  const tools = [${indices(count).map(
    (index) =>
      `{ name: 'search_${index}', description: ${description(index)}, inputSchema: ${input(index)}, handler: ${HANDLER} }`,
  )}]`

export const floor = (): Files => bare('')

/** It reads the headers that a server's checks need, and checks nothing. */
export const floorWithHeaders = (): Files =>
  bare(`const { headers } = request
    for (const name of ['origin', 'authorization', 'cf-connecting-ip', 'accept', 'content-type',
      'content-length', 'mcp-protocol-version', 'mcp-method', 'mcp-name']) headers.get(name)`)

const bare = (first: string): Files => ({
  'src/worker.ts': `
    export default {
      async fetch(request) {
        ${first}
        const { id, params } = await request.json()
        const { query, limit, tags } = params.arguments
        const result = { content: [{ type: 'text', text: ${TEXT} }] }
        return Response.json({ jsonrpc: '2.0', id, result })
      },
    }`,
})

export const sdk = (count: number): Files => ({
  'src/worker.ts': `
    import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
    ${sharedTools(count)}
    const mcp = createMcpHandler(() => {
      const server = new McpServer({ name: 'bench', version: '1' })
      for (const { name, handler, ...config } of tools) server.registerTool(name, config, handler)
      return server
    })
    export default { fetch: (request) => mcp.fetch(request) }`,
})

export const lite = (count: number): Files => ({
  'src/worker.ts': `
    import { McpServer, StreamableHttpTransport } from 'mcp-lite'
    ${sharedTools(count)}
    const server = new McpServer({ name: 'bench', version: '1', schemaAdapter: (s) => z.toJSONSchema(s) })
    for (const { name, ...config } of tools) server.tool(name, config)
    const handle = new StreamableHttpTransport().bind(server)
    export default { fetch: (request) => handle(request) }`,
})

const toolFile = (members: string): string => `
  import { tool } from 'edgemcp'
  import * as z from 'zod'
  export default tool({ ${members} })`

export const searchTool = (index: number): string =>
  toolFile(`description: ${description(index)}, input: ${input(index)},
    run: ({ query, limit, tags = [] }) => ${TEXT}`)

export const ours = (count: number): Files => ({
  ...Object.fromEntries(
    indices(count).map((index) => [`tools/search_${index}.ts`, searchTool(index)]),
  ),
  'src/worker.ts': `
    import { createServer } from 'edgemcp'
    import modules from '../.edgemcp/modules.js'
    const server = createServer({ name: 'bench', version: '1', modules })
    export const { Hub, Session, Steps, Store, Task } = server.objects
    export default server.app`,
})

/** The wrangler settings of a split Worker. */
export const SPLIT = {
  main: '.edgemcp/worker/index.mjs',
  no_bundle: true,
  rules: [{ type: 'ESModule', globs: ['**/*.mjs'] }],
  minify: undefined,
}

/** Tools that use Durable Objects, which no peer has anything like. */
export const stateful = (): Files => ({
  ...ours(0),
  'tools/confirm.ts': toolFile(`async run(_, ctx) {
    const { action } = await ctx.elicit('sure', { message: 'Sure?', schema: z.object({}) })
    return ctx.step('act', () => action)
  }`),
  'tools/save.ts': toolFile(`async run(_, ctx) {
    await ctx.store.put('key', crypto.randomUUID())
    await ctx.notify.resourceUpdated('bench://key')
    return 'saved'
  }`),
})
