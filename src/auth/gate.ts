import type { Awaitable } from '../define/schema.ts'
import { invalidRequest, unauthorized, unavailable, unexpected } from '../wire/errors.ts'
import { isLoopback } from './hosts.ts'
import { anonymousIdentity, type Credentials, type Identity, identify } from './identity.ts'
import type { Settings } from './settings.ts'

/**
 * Says who a request is from, or gives undefined to leave it to the other ways in. It must not read
 * the body. If it throws, the request gets a 503.
 */
export type Authenticate = (
  request: Request,
  env: Cloudflare.Env,
) => Awaitable<Credentials | undefined | null>

export const ENDPOINT = '/mcp'

export function originOf({ url }: Request): string {
  return url.slice(0, url.indexOf('/', 'https://'.length))
}

/** Request in, caller out. */
export class Gate {
  readonly #local: () => Identity
  readonly #custom: Authenticate | undefined
  #localIdentity: Identity | undefined

  constructor(local: () => Identity, custom: Authenticate | undefined) {
    this.#local = local
    this.#custom = custom
  }

  isLocal({ apiKeys, tokens, isPublic }: Settings): boolean {
    return !apiKeys && !tokens && !isPublic && !this.#custom
  }

  /** Whether a client could get a token through OAuth, and so should be shown the metadata. */
  hasOAuth({ tokens }: Settings): boolean {
    return tokens !== undefined || this.#custom !== undefined
  }

  /** Local mode trusts whoever arrives, so it serves only names that a web page cannot rebind. */
  checkHost(request: Request, settings: Settings): void {
    if (!this.isLocal(settings) || isLoopback(request.url)) return
    throw invalidRequest(
      'This server is in local mode, and serves only localhost. To serve other hosts, set ' +
        'MCP_API_KEYS, MCP_OAUTH_ISSUER or MCP_PUBLIC=true.',
      403,
    )
  }

  /** Not async, so that the usual callers cost no promise. */
  identify(request: Request, env: Cloudflare.Env, settings: Settings): Awaitable<Identity> {
    if (this.isLocal(settings)) {
      this.#localIdentity ??= this.#local()
      return this.#localIdentity
    }
    const header = request.headers.get('authorization') || undefined
    const token = header && /^bearer +(\S+)$/i.exec(header)?.[1]
    const known =
      token &&
      (settings.apiKeys?.find(token) ?? settings.tokens?.known(token, originOf(request) + ENDPOINT))
    if (known) return known

    const otherwise = (): Awaitable<Identity> => {
      if (token && settings.tokens)
        return settings.tokens.verify(token, originOf(request) + ENDPOINT)
      if (token) throw unauthorized('The token is not one that this server knows.')
      if (header) throw unauthorized('The Authorization header must be "Bearer" and a token.')
      if (settings.isPublic) return anonymousIdentity(request.headers.get('cf-connecting-ip'))
      throw unauthorized('This server needs a token, in an "Authorization: Bearer" header.')
    }
    if (!this.#custom) return otherwise()
    return askCustom(this.#custom, request, env).then((identity) => identity ?? otherwise())
  }
}

async function askCustom(
  authenticate: Authenticate,
  request: Request,
  env: Cloudflare.Env,
): Promise<Identity | undefined> {
  let credentials: Credentials | undefined | null
  try {
    credentials = await authenticate(request, env)
    if (!credentials) return undefined
    const { subject, tenant, scopes = [] } = credentials
    const isName = (name: unknown): boolean => typeof name === 'string' && name !== ''
    if (!isName(subject) || !isName(tenant ?? subject) || !Array.isArray(scopes)) {
      throw new Error('It must give a subject, and may give a tenant and an array of scopes.')
    }
  } catch (error) {
    throw unavailable(
      `The caller could not be checked. ${unexpected('authenticate', error).message}`,
    )
  }
  if (Date.now() >= (credentials.expiresAt ?? Infinity))
    throw unauthorized('The token has expired.')
  return identify('custom', credentials)
}
