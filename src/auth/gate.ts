import type { Awaitable } from '../define/schema.ts'
import { invalidRequest, unauthorized } from '../wire/errors.ts'
import { type Authenticate, askCustom } from './custom.ts'
import { isLoopback } from './hosts.ts'
import { anonymousIdentity, type Identity } from './identity.ts'
import { type ImpliedScopes, scopeWidener } from './scopes.ts'
import type { Settings } from './settings.ts'

export type { Authenticate }

export interface ScopeOptions {
  /** What a client with no token is told to ask for. */
  initial?: () => readonly string[]
  implied?: ImpliedScopes
}

export const ENDPOINT = '/mcp'

export function originOf({ url }: Pick<Request, 'url'>): string {
  return url.slice(0, url.indexOf('/', 'https://'.length))
}

/** Request in, caller out. */
export class Gate {
  readonly #local: () => Identity
  readonly #custom: Authenticate | undefined
  readonly #initialScopes: ScopeOptions['initial']
  readonly #widen: ((identity: Identity) => Identity) | undefined
  #localIdentity: Identity | undefined

  constructor(local: () => Identity, custom: Authenticate | undefined, scopes: ScopeOptions = {}) {
    this.#local = local
    this.#custom = custom
    this.#initialScopes = scopes.initial
    this.#widen = scopes.implied && scopeWidener(scopes.implied)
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
    const found = this.#find(request, env, settings)
    if (!this.#widen) return found
    return found instanceof Promise ? found.then(this.#widen) : this.#widen(found)
  }

  #find(request: Request, env: Cloudflare.Env, settings: Settings): Awaitable<Identity> {
    if (this.isLocal(settings)) {
      this.#localIdentity ??= this.#local()
      return this.#localIdentity
    }
    const header = request.headers.get('authorization')
    const token = header ? /^bearer +(\S+)$/i.exec(header)?.[1] : undefined
    const holder = token && settings.apiKeys?.find(token)
    if (holder) return holder
    if (!this.#custom) return this.#byTokenOrNone(request, header, token, settings)
    return askCustom(this.#custom, request, env).then(
      (identity) => identity ?? this.#byTokenOrNone(request, header, token, settings),
    )
  }

  #byTokenOrNone(
    request: Request,
    header: string | null,
    token: string | undefined,
    settings: Settings,
  ): Awaitable<Identity> {
    const { tokens, isPublic } = settings
    if (token && tokens) {
      const endpoint = originOf(request) + ENDPOINT
      return tokens.known(token, endpoint) ?? tokens.verify(token, endpoint)
    }
    if (token) throw unauthorized('The token is not one that this server knows.')
    if (header) {
      throw unauthorized('The Authorization header must be "Bearer" and a token.')
    }
    if (isPublic) return anonymousIdentity(request.headers.get('cf-connecting-ip'))
    throw unauthorized(
      'This server needs a token, in an "Authorization: Bearer" header.',
      this.hasOAuth(settings) ? this.#initialScopes?.() : undefined,
    )
  }
}
