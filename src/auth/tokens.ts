import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose'
import { Recent } from '../platform/recent.ts'
import { unauthorized } from '../wire/errors.ts'
import { type Identity, identify } from './identity.ts'
import { Issuer, type KeySet } from './issuer.ts'

export interface OAuthSettings {
  issuer: string
  audience: string | undefined
  tenantClaim: string | undefined
}

interface Verified {
  identity: Identity
  audience: string
  keys: KeySet
}

/** Checks one issuer's JWTs. */
export class Tokens {
  readonly settings: OAuthSettings
  readonly #issuer: Issuer
  /** A signature costs more than the rest of a call, and a client sends the same one many times. */
  readonly #verified = new Recent<Verified>(2000)

  constructor(settings: OAuthSettings) {
    this.settings = settings
    this.#issuer = new Issuer(settings.issuer)
  }

  known(token: string, endpoint: string): Identity | undefined {
    const seen = this.#verified.get(token)
    if (!seen || seen.audience !== (this.settings.audience ?? endpoint)) return undefined
    const isCurrent =
      seen.keys === this.#issuer.fresh && Date.now() < (seen.identity.expiresAt ?? 0)
    return isCurrent ? seen.identity : undefined
  }

  async verify(token: string, endpoint: string): Promise<Identity> {
    const audience = this.settings.audience ?? endpoint
    try {
      // What is not even a JWT is refused without troubling the issuer.
      decodeJwt(token)
      const held = this.#issuer.fresh
      let keys = held ?? (await this.#issuer.refresh())
      const claims = await this.#check(token, keys, audience).catch(async (error) => {
        const mayHaveRotated =
          error instanceof errors.JWKSNoMatchingKey ||
          error instanceof errors.JWSSignatureVerificationFailed
        if (!held || !mayHaveRotated) throw error
        keys = await this.#issuer.refresh()
        return this.#check(token, keys, audience)
      })
      return this.#verified.set(token, { identity: this.#identify(claims), audience, keys })
        .identity
    } catch (error) {
      throw error instanceof errors.JOSEError ? unauthorized(explain(error, audience)) : error
    }
  }

  /** A key set has only public keys, so jose refuses `none` and the HMAC algorithms by itself. */
  async #check(token: string, keys: KeySet, audience: string): Promise<JWTPayload> {
    const options = {
      issuer: this.#issuer.names,
      audience: [audience, `${audience}/`],
      requiredClaims: ['exp'],
      // For an issuer whose clock runs ahead. Expiry is checked again below, with no grace.
      clockTolerance: 30,
    }
    try {
      return (await jwtVerify(token, keys.find, options)).payload
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error
      // During a rotation, a token with no key id could be from either key.
      for await (const key of error) {
        const verified = await jwtVerify(token, key, options).catch((cause) => {
          if (!(cause instanceof errors.JWSSignatureVerificationFailed)) throw cause
        })
        if (verified) return verified.payload
      }
      throw new errors.JWSSignatureVerificationFailed()
    }
  }

  #identify(claims: JWTPayload): Identity {
    const expiresAt = (claims.exp ?? 0) * 1000
    if (Date.now() >= expiresAt) throw unauthorized('The token has expired.')
    const subject = claims.sub ?? claims.client_id
    if (typeof subject !== 'string' || subject === '')
      throw unauthorized('The token has no sub claim.')

    const { tenantClaim, issuer } = this.settings
    const named = tenantClaim === undefined ? undefined : claims[tenantClaim]
    const tenant =
      typeof named === 'string' || Number.isSafeInteger(named) ? String(named) : undefined
    if (tenantClaim !== undefined && !tenant) {
      throw unauthorized(`The token has no ${tenantClaim} claim to name its tenant.`)
    }
    const scopes = [claims.scope, claims.scp]
      .flat()
      .flatMap((scope) => (typeof scope === 'string' ? (scope.match(/\S+/g) ?? []) : []))
    const credentials = { subject, tenant, scopes: [...new Set(scopes)], claims, expiresAt }
    return identify('issuer', credentials, issuer.replace(/\/$/, ''))
  }
}

function explain(error: errors.JOSEError, audience: string): string {
  if (error instanceof errors.JWTExpired) return 'The token has expired.'
  if (!(error instanceof errors.JWTClaimValidationFailed)) {
    return "The token is not a JWT signed by this server's issuer."
  }
  if (error.claim === 'aud') return `The token's audience is not ${audience}.`
  return `The token's ${error.claim} claim is missing or not accepted.`
}
