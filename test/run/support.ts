import { expect } from 'vitest'
import { accept, modern } from '../support/wire.ts'

export const YES = accept({ sure: true })

export const newId = () => crypto.randomUUID()

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)))

export const keysOf = ({ result }) => Object.keys(result.inputRequests).sort()

/** The parameters that go on from an `input_required` reply. */
export const answering = ({ result }, inputResponses) => ({
  requestState: result.requestState,
  inputResponses,
})

/** The fixtures' side effects and gates, which are kept in the tenant's store. */
export function effectsOf(server, token) {
  const call = (name, id) => modern(server.url, { token }).call(name, { id })
  const marks = async (id) => (await call('marks', id)).result.structuredContent
  return {
    marks,
    marked: (id, expected) => expect.poll(() => marks(id)).toEqual(expected),
    release: (id) => call('release', id),
  }
}
