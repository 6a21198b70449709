import { spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Failure } from '../failure.ts'
import type { WorkerConfig } from './worker-config.ts'

const TIMEOUT_MS = 60_000

/** The binary that the project's own wrangler runs. */
function workerdPath(): string {
  const wrangler = createRequire(import.meta.url).resolve('wrangler/package.json')
  return createRequire(wrangler)('workerd').default
}

/**
 * Runs the `test` handler of the script `main` in workerd, with no network, and returns what it
 * printed. Going through miniflare would add a second to every save.
 */
export function runInWorkerd(
  folder: string,
  main: string,
  wasm: string[],
  config: WorkerConfig,
): string {
  const text = JSON.stringify
  const modules = [
    `(name = ${text(main)}, esModule = embed ${text(main)})`,
    ...wasm.map((name) => `(name = ${text(name)}, wasm = embed ${text(name)})`),
  ]
  const bindings = Object.entries(config.vars).map(([name, value], index) => {
    writeFileSync(join(folder, `${index}.json`), text(value))
    return `(name = ${text(name)}, json = embed "${index}.json")`
  })
  const worker = `
    modules = [${modules}], bindings = [${bindings}], globalOutbound = "nowhere",
    compatibilityDate = ${text(config.compatibilityDate)},
    compatibilityFlags = ${text(config.compatibilityFlags)}`
  const services = `(name = "main", worker = (${worker})), (name = "nowhere", network = (allow = []))`
  writeFileSync(
    join(folder, 'config.capnp'),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (services = [${services}]);`,
  )

  const options = {
    cwd: folder,
    encoding: 'utf8',
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: Infinity,
  } as const
  const run = spawnSync(workerdPath(), ['test', '--experimental', 'config.capnp'], options)
  if (run.status === 0) return run.stdout
  throw new Failure(
    `The modules could not be loaded in workerd.\n${run.error?.message ?? run.stderr}`,
  )
}
