import { prompt, ToolError } from 'edgemcp'
import * as z from 'zod'
import { completeId, keyOf, uriOf } from './_notes.ts'

export default prompt({
  description: 'Review a note.',
  input: z.object({ id: z.string().describe('The id of the note.') }),
  async run({ id }, ctx) {
    const text = await ctx.store.get<string>(keyOf(id))
    if (text === undefined) throw new ToolError(`There is no note ${id}.`)
    const note = { uri: uriOf(id), mimeType: 'text/markdown', text }
    return [
      { role: 'user', content: `Review ${note.uri}. Say what is unclear, and what is missing.` },
      { role: 'user', content: { type: 'resource', resource: note } },
    ]
  },
  complete: { id: completeId },
})
