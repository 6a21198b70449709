import type { Store } from 'edgemcp'
import * as z from 'zod'

export const Note = z.object({ id: z.string(), uri: z.string(), text: z.string() })

/** The store is shared by all of a tenant's tools, so each feature keeps to a prefix. */
export const keyOf = (id: string): string => `notes/${id}`

export const uriOf = (id: string): string => `notes://${encodeURIComponent(id)}`

/** Up to `limit` notes that contain `query`, in any case, and whose ids start with `idPrefix`. */
export async function findNotes(
  store: Store,
  { query = '', idPrefix = '', limit = 100 },
): Promise<z.infer<typeof Note>[]> {
  const wanted = query.toLowerCase()
  const found = []
  let cursor: string | undefined
  do {
    const page = await store.list<string>(keyOf(idPrefix), { cursor, limit: 1000 })
    for (const { key, value: text } of page.entries) {
      const id = key.slice(keyOf('').length)
      if (text.toLowerCase().includes(wanted)) found.push({ id, uri: uriOf(id), text })
    }
    cursor = page.cursor
  } while (cursor && found.length < limit)
  return found.slice(0, limit)
}

export async function completeId(typed: string, { store }: { store: Store }): Promise<string[]> {
  return (await findNotes(store, { idPrefix: typed })).map(({ id }) => id)
}
