import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { builtinModules } from 'node:module'
import { tmpdir } from 'node:os'
import { extname, join, resolve, sep } from 'node:path'
import * as esbuild from 'esbuild'
import type { Description, Source } from '../../catalog/describe.ts'
import { Failure } from '../failure.ts'
import type { WorkerConfig } from './worker-config.ts'
import { runInWorkerd } from './workerd.ts'

const RUNTIME = resolve(import.meta.dirname, '../..') + sep
/** This file is TypeScript in a checkout and JavaScript in the package, and so is that one. */
const DESCRIBE = join(RUNTIME, 'catalog', `describe${extname(import.meta.url)}`)
/** Modules may print too. */
const MARK = 'edgemcp-descriptions:'

export interface Evaluation {
  descriptions: Description[]
  /** Whether any of the code that the modules are made of calls `background`. */
  usesTasks: boolean
}

/** Loads every module once, in workerd, since a module may import `cloudflare:workers`. */
export async function evaluate(
  project: string,
  tools: string,
  sources: Source[],
  config: WorkerConfig,
): Promise<Evaluation> {
  const loaders = sources.map(
    (source) =>
      `[${JSON.stringify(source)}, () => import(${JSON.stringify(join(tools, source.file))})]`,
  )
  const contents = `
    import { describe } from ${JSON.stringify(DESCRIBE)}
    export default {
      async test() {
        const descriptions = []
        for (const [source, load] of [${loaders}]) descriptions.push(await describe(source, load))
        console.log('\\n${MARK}' + JSON.stringify(descriptions))
      },
    }`

  const folder = mkdtempSync(join(tmpdir(), 'edgemcp-'))
  try {
    const wasm: string[] = []
    const { metafile } = await bundleLikeWrangler(project, config, {
      stdin: { contents, resolveDir: project },
      outfile: join(folder, 'main.js'),
      plugins: [copyWasm(folder, wasm)],
    })
    const printed = runInWorkerd(folder, 'main.js', wasm, config)
    const line = printed.slice(printed.lastIndexOf(MARK) + MARK.length).split('\n', 1)[0]
    const usesTasks = Object.keys(metafile.inputs)
      .map((input) => resolve(project, input))
      .filter((path) => /\.[cm]?[jt]sx?$/.test(path) && !isRuntime(path))
      .some((path) => /\bbackground\(/.test(readFileSync(path, 'utf8')))
    return { descriptions: JSON.parse(line ?? ''), usesTasks }
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

function isRuntime(path: string): boolean {
  return path.startsWith(RUNTIME) || path.includes(`${sep}node_modules${sep}zod${sep}`)
}

/** Resolves and loads imports as wrangler does by default. */
export async function bundleLikeWrangler(
  project: string,
  { define, alias }: WorkerConfig,
  options: esbuild.BuildOptions,
): Promise<{ metafile: esbuild.Metafile }> {
  try {
    return await esbuild.build({
      absWorkingDir: project,
      bundle: true,
      format: 'esm',
      target: 'es2024',
      conditions: ['workerd', 'worker', 'browser'],
      external: ['cloudflare:*', 'node:*', ...builtinModules],
      loader: { '.txt': 'text', '.html': 'text', '.sql': 'text', '.md': 'text', '.bin': 'binary' },
      // For CommonJS packages that require one of Node's modules.
      banner: {
        js: "import { createRequire as __c } from 'node:module'; const require = __c('/');",
      },
      define,
      alias,
      logLevel: 'silent',
      ...options,
      metafile: true,
    })
  } catch (error) {
    throw await explainBundling(error)
  }
}

export async function explainBundling(error: unknown): Promise<unknown> {
  const { errors } = Object(error)
  if (!Array.isArray(errors)) return error
  return new Failure((await esbuild.formatMessages(errors, { kind: 'error' })).join(''))
}

/** workerd compiles WebAssembly only from a module of its own. */
function copyWasm(folder: string, names: string[]): esbuild.Plugin {
  return {
    name: 'wasm',
    setup(build) {
      build.onResolve({ filter: /\.wasm(\?module)?$/, namespace: 'file' }, async (args) => {
        if (args.pluginData) return undefined
        const { kind, resolveDir } = args
        const specifier = args.path.replace(/\?module$/, '')
        const found = await build.resolve(specifier, { kind, resolveDir, pluginData: true })
        if (found.errors.length > 0) return found
        const name = `${names.length}.wasm`
        names.push(name)
        copyFileSync(found.path, join(folder, name))
        return { path: `./${name}`, external: true }
      })
    },
  }
}
