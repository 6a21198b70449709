import { resource } from 'edgemcp'
import { completeId, findNotes, keyOf } from './_notes.ts'

export default resource({
  uri: 'notes://{id}',
  description: 'One note.',
  mimeType: 'text/markdown',
  read: ({ id }, ctx) => ctx.store.get<string>(keyOf(id)),
  async list(ctx) {
    const notes = await findNotes(ctx.store, { limit: 1000 })
    return notes.map(({ id, uri, text }) => ({ uri, name: id, title: text.slice(0, 60) }))
  },
  complete: { id: completeId },
})
