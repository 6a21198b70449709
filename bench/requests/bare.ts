import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { compatibilityDate, cpuMicrosOf, type Workerd } from '../support.ts'

const WORKERD = createRequire(import.meta.url)('workerd').default

/** A script alone in workerd. Starting miniflare's own Workers takes more CPU than any server here. */
export async function startBare(
  script: string,
  vars: Record<string, string>,
): Promise<Omit<Workerd, 'residentBytes'>> {
  const folder = mkdtempSync(join(tmpdir(), 'edgemcp-bare-'))
  const bindings = Object.entries(vars).map(
    ([name, text]) => `(name = "${name}", text = "${text}")`,
  )
  writeFileSync(join(folder, 'worker.js'), script)
  writeFileSync(
    join(folder, 'config.capnp'),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (
       services = [(name = "main", worker = (
         modules = [(name = "worker.js", esModule = embed "worker.js")],
         compatibilityDate = "${compatibilityDate}", bindings = [${bindings}]))],
       sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`,
  )
  const child = spawn(WORKERD, ['serve', 'config.capnp', '--control-fd=3'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  })
  const signal = AbortSignal.timeout(30_000)
  const [line] = await once(createInterface(child.stdio[3]), 'line', { signal })
  return {
    url: `http://127.0.0.1:${JSON.parse(line).port}`,
    pid: child.pid,
    cpuMicros: () => cpuMicrosOf(child.pid),
    async stop() {
      child.kill('SIGKILL')
      await once(child, 'exit')
      rmSync(folder, { recursive: true })
    },
  }
}
