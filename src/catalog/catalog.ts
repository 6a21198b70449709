import type { Caller } from '../define/context.ts'
import type { ModuleBase } from '../define/module.ts'
import type { JsonSchema } from '../schema/json-schema.ts'
import { unexpected } from '../wire/errors.ts'
import type { Entry, Manifest, Modules, PromptEntry, ResourceEntry, ToolEntry } from './manifest.ts'
import { matchUri, sameUri } from './uri-pattern.ts'

export { sameUri }

export interface ResourceMatch {
  entry: ResourceEntry
  variables: Record<string, string>
}

/** The build's index, by name and URI. A module's code runs when it is first used. */
export class Catalog {
  readonly manifest: Manifest
  /** Why there are no modules, while `wrangler dev` has a faulty file. */
  readonly failure: string | undefined
  readonly tools: ReadonlyMap<string, ToolEntry>
  readonly prompts: ReadonlyMap<string, PromptEntry>
  readonly #resources: ReadonlyMap<string, ResourceEntry>
  readonly #load: Modules['load']
  readonly #loaded = new Map<string, unknown>()
  readonly #schemas = new Map<Entry, JsonSchema>()

  constructor({ manifest, load, failure }: Modules) {
    this.failure = failure
    this.manifest = manifest
    this.#load = load
    this.tools = new Map(manifest.tools.map((entry) => [entry.name, entry]))
    this.prompts = new Map(manifest.prompts.map((entry) => [entry.name, entry]))
    this.#resources = new Map(manifest.resources.map((entry) => [sameUri(entry.uri), entry]))
  }

  /** The scopes that modules ask for, or only those of the modules that everyone can see. */
  scopes(which: 'all' | 'listed'): string[] {
    const { tools, prompts, resources, templates } = this.manifest
    const entries = [...tools, ...prompts, ...resources, ...templates]
    const counted = which === 'all' ? entries : entries.filter(({ guard }) => !guard)
    return [...new Set(counted.flatMap(({ scopes }) => scopes ?? []))].sort()
  }

  /** The module, if it is loaded already. A call then has no promise to wait for. */
  loaded<Module extends ModuleBase>(file: string): Module | undefined {
    return this.#loaded.get(file) as Module | undefined // The build checked it against its entry.
  }

  async load<Module extends ModuleBase>(file: string): Promise<Module> {
    if (!this.#loaded.has(file)) this.#loaded.set(file, (await this.#load[file]?.())?.default)
    return this.loaded(file) as Module // The index has a loader for every entry.
  }

  async isVisible({ guard }: Entry, caller: Caller): Promise<boolean> {
    return guard === undefined || shows(await this.load(guard), guard, caller)
  }

  /** For each entry, 1 if the caller can see it and 0 if not. */
  async visibility(entries: readonly Entry[], caller: Caller): Promise<string> {
    let bits = ''
    for (const { guard = '' } of entries) {
      const module = this.loaded(guard) ?? (await this.load(guard))
      bits += shows(module, guard, caller) ? '1' : '0'
    }
    return bits
  }

  inputSchema(entry: ToolEntry | PromptEntry): JsonSchema {
    const known = this.#schemas.get(entry)
    if (known) return known
    const schema: JsonSchema = entry.inputSchema
      ? JSON.parse(entry.inputSchema)
      : JSON.parse(entry.listing).inputSchema
    this.#schemas.set(entry, schema)
    return schema
  }

  /** The resource that serves `uri` for this caller: a plain one, or else the closest template. */
  async findResource(uri: string, caller: Caller): Promise<ResourceMatch | undefined> {
    const plain = this.#resources.get(sameUri(uri))
    if (plain && (await this.isVisible(plain, caller))) return { entry: plain, variables: {} }
    for (const entry of this.manifest.templates) {
      const variables = entry.pattern && matchUri(entry.pattern, uri)
      if (variables && (await this.isVisible(entry, caller))) return { entry, variables }
    }
    return undefined
  }
}

/** A guard that throws hides its module, and leaves the others working. */
function shows(module: ModuleBase, file: string, caller: Caller): boolean {
  try {
    return module.visible?.(caller) === true
  } catch (error) {
    unexpected(`visible of ${file}`, error)
    return false
  }
}
