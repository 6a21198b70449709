import { setTimeout as sleep } from 'node:timers/promises'
import { readArguments } from '../command.ts'
import { bundle } from '../local/bundle.ts'
import { linesOf } from '../local/http.ts'
import { devStorage, type LocalWorker, startWorker } from '../local/worker.ts'
import { Bridge } from './bridge.ts'

/** How long requests may go on after stdin closes, so that piping a file in gets its answers. */
const GRACE_MS = 1500

export async function run(args: string[]): Promise<void> {
  const { project } = readArguments(args, {})
  const writeOut = process.stdout.write.bind(process.stdout)
  // Whatever a library prints would otherwise be taken for a message.
  process.stdout.write = process.stderr.write.bind(process.stderr)

  const stopping = new AbortController()
  let worker: LocalWorker | undefined
  const stop = async (): Promise<never> => {
    stopping.abort()
    await worker?.close()
    await new Promise((flushed) => writeOut('', flushed))
    process.exit()
  }
  process.stdout.once('error', stop).on('error', () => {})
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, stop)

  const starting = bundle(project, stopping.signal).then(async (built) => {
    worker = await startWorker(built, {
      storage: devStorage(project),
      vars: fromEnvironment,
      log: console.error,
    })
    return new Bridge({
      url: worker.url,
      manifest: built.manifest,
      token: process.env.MCP_TOKEN?.trim(),
      write(message) {
        if (!stopping.signal.aborted) writeOut(`${JSON.stringify(message)}\n`)
      },
    })
  })

  const serve = async (): Promise<void> => {
    let bridge: Bridge | undefined
    for await (const line of linesOf(process.stdin)) {
      if (line.trim() === '') continue
      bridge ??= await starting
      bridge.receive(line.trim())
    }
    await Promise.race([bridge?.drained(), sleep(GRACE_MS)])
    await stop()
  }
  try {
    await Promise.all([starting, serve()])
  } catch (error) {
    if (stopping.signal.aborted) return
    process.stdin.destroy()
    await worker?.close()
    throw error
  }
}

/** Only these, since the rest of a host's environment is no business of the Worker's. */
function fromEnvironment(declared: string[]): Record<string, unknown> {
  const isWanted = (name: string): boolean =>
    name !== 'MCP_TOKEN' && (name.startsWith('MCP_') || declared.includes(name))
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isWanted(name)))
}
