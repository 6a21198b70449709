import { legacy, modern } from '../../support/wire.ts'

export const ERAS = [
  ['2026-07-28', modern],
  ['2025-11-25', legacy],
]

export const UPDATED = 'notifications/resources/updated'

export const whoami = (url, token, headers) => modern(url, { token, headers }).call('whoami')

export const dataOf = ({ result }) => result.structuredContent

export const challengeOf = ({ headers }) =>
  Object.fromEntries(
    [...headers.get('www-authenticate').matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1)),
  )

/** A stream that hears these URIs and all three lists, in the era of the client. */
export async function hear(client, uris) {
  if (client.listen) {
    const lists = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true }
    return client.listen({ ...lists, resourceSubscriptions: uris })
  }
  for (const uri of uris) await client.request('resources/subscribe', { uri })
  return client.stream()
}

export const urisHeard = (stream) => stream.of(UPDATED).map(({ params }) => params.uri)
