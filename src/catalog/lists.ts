import type { Caller } from '../define/context.ts'
import { Recent } from '../platform/recent.ts'
import { invalidParams } from '../wire/errors.ts'
import { type JsonText, keep } from '../wire/json-text.ts'
import type { Catalog } from './catalog.ts'
import type { Entry } from './manifest.ts'

/** The member of a result that holds the items. */
export type ListName = 'tools' | 'prompts' | 'resources' | 'resourceTemplates' | 'skills'

/** Rewrites a serialised item for an older revision. */
export type Reshape = (list: ListName, listing: string) => string

export interface Page {
  /** The items and the next cursor, as members of a JSON object, without its braces. */
  members: JsonText
  /** Whether every caller gets the same. */
  isShared: boolean
}

interface List {
  entries: Entry[]
  guarded: Entry[]
  /** By cursor and by which guarded entries are in, so callers who see the same share a page. */
  pages: Recent<Page>
}

/** One revision's lists, joined from the build's serialised items and then kept. */
export class Lists {
  readonly #catalog: Catalog
  readonly #pageItems: number
  readonly #reshape: Reshape | undefined
  readonly #lists: Partial<Record<ListName, List>> = {}

  constructor(catalog: Catalog, pageItems: number, reshape?: Reshape) {
    this.#catalog = catalog
    this.#pageItems = pageItems
    this.#reshape = reshape
  }

  async page(name: ListName, caller: Caller, cursor: string | undefined): Promise<Page> {
    const { entries, guarded, pages } = this.#list(name)
    const isShared = guarded.length === 0
    const bits = isShared ? '' : await this.#catalog.visibility(guarded, caller)
    const key = `${bits} ${cursor ?? ''}`
    const known = pages.get(key)
    if (known) return known
    const hidden = new Set(guarded.filter((_, index) => bits[index] === '0'))
    const listings = entries.filter((entry) => !hidden.has(entry)).map(({ listing }) => listing)
    return pages.set(key, { members: keep(this.cut(name, listings, cursor)), isShared })
  }

  /** The members of one page of any serialised items. */
  cut(name: ListName, listings: string[], cursor: string | undefined): string {
    const start = cursor ? Number(cursor.match(`^${name}-([1-9]\\d{0,8})$`)?.[1]) : 0
    if (!(start <= listings.length)) {
      throw invalidParams('This cursor is not valid for this list. List again without a cursor.')
    }
    const end = start + this.#pageItems
    const items = listings.slice(start, end).map((item) => this.#reshape?.(name, item) ?? item)
    const next = end < listings.length ? `,"nextCursor":"${name}-${end}"` : ''
    return `"${name}":[${items.join(',')}]${next}`
  }

  #list(name: ListName): List {
    const known = this.#lists[name]
    if (known) return known
    const { manifest } = this.#catalog
    const entries: Entry[] =
      name === 'resources'
        ? manifest.resources.filter(({ isUnlisted }) => !isUnlisted)
        : manifest[name === 'resourceTemplates' ? 'templates' : name]
    const guarded = entries.filter(({ guard }) => guard !== undefined)
    this.#lists[name] = { entries, guarded, pages: new Recent(32) }
    return this.#lists[name]
  }
}
