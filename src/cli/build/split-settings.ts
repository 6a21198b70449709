// The wrangler settings by which a project asks for a split Worker.
import { dirname, join, matchesGlob, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Unstable_Config } from 'wrangler'
import { ENTRY_MODULE, MODULE_TYPES } from './worker-module.ts'

export const SOURCE_ENTRY = 'src/worker.ts'

const SETTINGS = `main = ".edgemcp/worker/${ENTRY_MODULE}"
no_bundle = true
rules = [{ type = "ESModule", globs = ["**/*.mjs"] }]`

/** What a bundler reads. With `no_bundle`, only the build does. */
const BUNDLING = ['define', 'alias', 'jsx_factory', 'jsx_fragment', 'tsconfig', 'rules'] as const

/** Where the build that writes to `out` puts a split Worker. */
export const splitFolder = (out: string): string => resolve(out, 'worker')

export function isSplit({ main }: Unstable_Config, out: string): boolean {
  return main !== undefined && dirname(main) === splitFolder(out)
}

/** The file that a project's author writes, which a split Worker's `main` is not. */
export function sourceEntryOf(config: Unstable_Config): string | undefined {
  const project = dirname(config.configPath ?? '')
  return isSplit(config, join(project, '.edgemcp')) ? join(project, SOURCE_ENTRY) : config.main
}

/** Why these settings would deploy a split Worker that lacks modules, or has another's code. */
export function splitFault(config: Unstable_Config, others: Unstable_Config[]): string | undefined {
  const { main, no_bundle, find_additional_modules, base_dir, rules } = config
  if (!main?.endsWith(ENTRY_MODULE) || !no_bundle || !uploads(rules, 'ESModule')) {
    return `a split Worker needs all of these, above the first [table]:\n${SETTINGS}`
  }
  if (find_additional_modules === false || base_dir !== undefined) {
    return 'wrangler would not find the modules of a split Worker. Remove find_additional_modules and base_dir.'
  }
  const lost = (['Text', 'Data', 'CompiledWasm'] as const).find((type) => !uploads(rules, type))
  if (lost) return `in a split Worker, each rule of the type ${lost} needs fallthrough = true.`
  const differs = BUNDLING.find((key) =>
    others.some((other) => !isDeepStrictEqual(other[key], config[key])),
  )
  return (
    differs &&
    `the environments of this split Worker differ in "${differs}", and the build cannot see --env. ` +
      'Choose one with CLOUDFLARE_ENV=NAME, or the top level with CLOUDFLARE_ENV set empty.'
  )
}

/** wrangler has rules of its own for all but ESModule, which a rule without `fallthrough` ends. */
function uploads(rules: Unstable_Config['rules'], type: keyof typeof MODULE_TYPES): boolean {
  for (const { globs, fallthrough } of rules.filter((rule) => rule.type === type)) {
    if (globs.some((glob) => matchesGlob(`any${MODULE_TYPES[type].ending}`, glob))) return true
    if (!fallthrough) return false
  }
  return type !== 'ESModule'
}
