import { tool } from 'edgemcp'
import * as z from 'zod'
import { findNotes, Note } from './_notes.ts'

export default tool({
  description: 'Find the notes that contain some text, oldest first.',
  input: z.object({
    query: z.string().default('').describe('Leave it out to get every note.'),
    limit: z.int().min(1).max(100).default(20),
  }),
  output: z.object({ notes: z.array(Note) }),
  annotations: { readOnlyHint: true },
  view: './board.html',
  run: async (search, ctx) => ({ notes: await findNotes(ctx.store, search) }),
})
