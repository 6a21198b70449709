import * as z from 'zod'
import { type Identity, identify } from './identity.ts'

const EXAMPLE = '{ "<key>": { "subject": "ci", "tenant": "acme", "scopes": ["notes:write"] } }'

const encoder = new TextEncoder()

export class ApiKeys {
  readonly #keys: { bytes: Uint8Array; identity: Identity }[]

  /** Throws what is wrong with the setting. Keys are named by position, as they are secret. */
  constructor(setting: unknown) {
    const entries = z.record(z.string(), z.unknown()).safeParse(setting).data
    if (!entries) throw new Error(`it must be JSON (in .dev.vars, on one line), like ${EXAMPLE}`)
    const holder = z.strictObject({
      subject: z.string().min(1),
      tenant: z.string().min(1).nullish(),
      scopes: z.array(z.string().regex(/^\S+$/)).nullish(),
    })
    this.#keys = Object.entries(entries).map(([key, value], index) => {
      if (!/^[!-~]+$/.test(key)) {
        throw new Error(`key ${index + 1} must be ASCII with no spaces, to fit in a header`)
      }
      if (key === 'KEY' || key === '<key>') {
        throw new Error(`key ${index + 1} is the docs' placeholder. Use: openssl rand -hex 32`)
      }
      const { data, error } = holder.safeParse(value)
      if (data) {
        const { subject, tenant, scopes } = data
        const credentials = { subject, tenant: tenant ?? undefined, scopes: scopes ?? [] }
        return { bytes: encoder.encode(key), identity: identify('key', credentials) }
      }
      const field = error.issues[0]?.path[0]
      const fault = field ? `has a missing or wrong "${String(field)}"` : 'has the wrong members'
      throw new Error(`key ${index + 1} ${fault}. Write it like ${EXAMPLE}`)
    })
  }

  /** Does the same work for every key, whether or not it matches, and whatever its length. */
  find(token: string): Identity | undefined {
    const given = encoder.encode(token)
    let found: Identity | undefined
    for (const { bytes, identity } of this.#keys) {
      const isSameLength = bytes.length === given.length
      const isEqual = crypto.subtle.timingSafeEqual(given, isSameLength ? bytes : given)
      if (isEqual && isSameLength) found = identity
    }
    return found
  }
}
