import { copyFileSync } from 'node:fs'
import { builtinModules, createRequire } from 'node:module'
import { join } from 'node:path'
import * as esbuild from 'esbuild'
import { Failure } from '../failure.ts'
import type { WorkerConfig } from './worker-config.ts'
import type { WorkerModule } from './workerd.ts'

// Exact names, since `buffer/` and `process/browser` are packages on npm.
const BUILT_IN = new RegExp(`^(?:node:.+|${builtinModules.join('|')})$`)

const MODULE_TYPES: Record<string, WorkerModule['type']> = {
  Text: 'text',
  Data: 'data',
  CompiledWasm: 'wasm',
}

const DEFAULT_RULES = [
  { type: 'Text', globs: ['**/*.txt', '**/*.html', '**/*.sql'] },
  { type: 'Data', globs: ['**/*.bin'] },
  { type: 'CompiledWasm', globs: ['**/*.wasm', '**/*.wasm?module'] },
]

export interface Bundle {
  /** Files in the folder, the entry first. */
  modules: WorkerModule[]
  /** The paths of its sources, relative to the project. */
  inputs: string[]
}

/** Bundles a script into `folder` as wrangler would, without the second that wrangler takes to load. */
export async function bundleLikeWrangler(
  project: string,
  config: WorkerConfig,
  contents: string,
  folder: string,
): Promise<Bundle> {
  const modules: WorkerModule[] = [{ name: 'main.js', type: 'esModule' }]
  const { NODE_ENV, WRANGLER_COMMAND } = process.env
  const mode = JSON.stringify(
    NODE_ENV || (WRANGLER_COMMAND === 'dev' ? 'development' : 'production'),
  )
  const { metafile } = await runEsbuild({
    stdin: { contents, resolveDir: project },
    outfile: join(folder, 'main.js'),
    absWorkingDir: project,
    bundle: true,
    format: 'esm',
    target: 'es2024',
    supported: { 'import-source': true, using: true },
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*'],
    loader: { '.js': 'jsx', '.mjs': 'jsx', '.cjs': 'jsx' },
    ...config.compiler,
    define: { 'process.env.NODE_ENV': mode, ...config.compiler.define },
    plugins: [aliases(project, config), rules(config, folder, modules), builtIns],
    metafile: true,
  })
  // A file that a package's `browser` field turns off is listed too, as empty and under no real path.
  const inputs = Object.entries(metafile?.inputs ?? {}).filter(([, { bytes }]) => bytes > 0)
  return { modules, inputs: inputs.map(([path]) => path) }
}

/** esbuild's errors show the file, the line and the cause, so they are passed on as they are. */
export async function runEsbuild(options: esbuild.BuildOptions): Promise<esbuild.BuildResult> {
  try {
    return await esbuild.build({ ...options, logLevel: 'silent' })
  } catch (error) {
    const { errors } = Object(error)
    if (!Array.isArray(errors)) throw error
    throw new Failure((await esbuild.formatMessages(errors, { kind: 'error' })).join('').trimEnd())
  }
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')

/** esbuild's own `alias` takes only package names, and would replace their subpaths too. */
function aliases(project: string, { alias }: WorkerConfig): esbuild.Plugin {
  const { resolve } = createRequire(join(project, 'package.json'))
  return {
    name: 'alias',
    setup(build) {
      for (const [name, target] of Object.entries(alias)) {
        const filter = new RegExp(`^${literal(name)}$`)
        build.onResolve({ filter }, () => ({ path: resolve(target) }))
      }
    },
  }
}

/** A file that matches one of wrangler's `rules` is not bundled, but is a module of its own. */
function rules(config: WorkerConfig, folder: string, modules: WorkerModule[]): esbuild.Plugin {
  return {
    name: 'rules',
    setup(build) {
      for (const rule of [...config.rules, ...DEFAULT_RULES]) {
        const type = MODULE_TYPES[rule.type]
        if (!type) continue
        const patterns = rule.globs.map((glob) => glob.split(/\*+/).map(literal).join('.*'))
        const filter = new RegExp(`^(?:${patterns.join('|')})$`)
        build.onResolve({ filter }, async ({ path, kind, resolveDir, pluginData }) => {
          if (pluginData) return undefined
          const options = { kind, resolveDir, pluginData: true }
          const found = await build.resolve(path.replace(/\?.*/, ''), options)
          if (found.errors.length > 0) return { errors: found.errors }
          const name = `${modules.length}.${type}`
          modules.push({ name, type })
          copyFileSync(found.path, join(folder, name))
          return { path: `./${name}`, external: true }
        })
      }
    },
  }
}

/** Node's modules are left to workerd. It has no `require`, so such a call becomes an import. */
const builtIns: esbuild.Plugin = {
  name: 'built-ins',
  setup(build) {
    build.onResolve({ filter: BUILT_IN }, ({ path, kind }) =>
      kind === 'require-call' ? { path, namespace: 'required' } : { path, external: true },
    )
    build.onLoad({ filter: /^/, namespace: 'required' }, ({ path }) => ({
      contents: `import all from ${JSON.stringify(path)}\nmodule.exports = all`,
    }))
  },
}
