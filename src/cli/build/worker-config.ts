import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Failure } from '../failure.ts'

const CONFIG_FILES = ['wrangler.json', 'wrangler.jsonc', 'wrangler.toml']

/** What a module's top-level code can see of the project's wrangler configuration. */
export interface WorkerConfig {
  compatibilityDate: string
  compatibilityFlags: string[]
  vars: Record<string, unknown>
  define: Record<string, string>
  alias: Record<string, string>
}

export function findConfig(project: string): string {
  const path = CONFIG_FILES.map((name) => join(project, name)).find(existsSync)
  if (!path) throw new Failure(`${project} has no wrangler.toml. Run this in a project's folder.`)
  return path
}

/** Loading wrangler takes longer than the rest of a build, so its reading is kept in `out`. */
export async function readWorkerConfig(project: string, out: string): Promise<WorkerConfig> {
  const path = findConfig(project)
  const hash = createHash('sha256').update(readFileSync(path)).digest('hex')
  const kept = join(out, `config-${hash.slice(0, 16)}.json`)
  if (existsSync(kept)) return JSON.parse(readFileSync(kept, 'utf8'))

  const { unstable_readConfig: readConfig } = await import('wrangler')
  const read = readConfig({ config: path }, { hideWarnings: true })
  if (!read.compatibility_date) throw new Failure(`${path} needs a compatibility_date.`)
  const config: WorkerConfig = {
    compatibilityDate: read.compatibility_date,
    compatibilityFlags: read.compatibility_flags,
    vars: read.vars,
    define: read.define,
    alias: read.alias ?? {},
  }
  writeFileSync(kept, JSON.stringify(config))
  return config
}
