import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, dirname, join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { newFolder, ROOT, run } from '../cli/project.ts'
import { modern, textOf } from '../support/wire.ts'

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(?:npm_(?!config_)|npm_config_(?:local_)?prefix|VITEST|NODE_ENV|TEST$)/.test(name),
)
const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'))

/** A stranger's shell: the machine's own Node, which may be old, and nothing of this checkout. */
export const OWN_NODE = { ...Object.fromEntries(inherited), PATH: path.join(delimiter) }
export const NEW_NODE = { ...OWN_NODE, PATH: [dirname(process.execPath), ...path].join(delimiter) }

/** Runs a shell command that has to succeed, and gives its output. */
export async function sh(cwd, command, env = OWN_NODE, input = '') {
  const { status, stdout, stderr } = await run(command, [], { cwd, env, input, shell: true })
  expect(status, `${command}\n${stdout}\n${stderr}`).toBe(0)
  return stdout
}

/** The files as they are now, committed or not, as a new repository outside this one. */
export async function copyOfCheckout() {
  const folder = join(newFolder(), 'checkout')
  const listed = await sh(ROOT, 'git ls-files -z --cached --others --exclude-standard')
  for (const file of listed.split('\0').filter((one) => one && existsSync(join(ROOT, one)))) {
    cpSync(join(ROOT, file), join(folder, file))
  }
  const author = '-c user.name=trial -c user.email=trial@example.com -c commit.gpgsign=false'
  await sh(folder, `git init -q && git add -A && git ${author} commit -qm Copy`)
  return folder
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Starts a development server for the current test. Gives a function that calls one of its tools. */
export async function serve(cwd, command, env) {
  const port = await freePort()
  const options = { cwd, env, shell: true, detached: true, stdio: ['ignore', 'ignore', 'inherit'] }
  const child = spawn(`${command} --port ${port} --inspector-port 0`, options)
  onTestFinished(() => process.kill(-child.pid, 'SIGKILL'))
  const client = modern(`http://127.0.0.1:${port}/mcp`)
  return async (name, args) => textOf(await client.call(name, args))
}

/** The text of one call over stdio, started from another folder as a host would. */
export async function callOverStdio(project, name, args, env) {
  const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } }
  const command = `npx --offline --prefix "${project}" edgemcp stdio "${project}"`
  return textOf(JSON.parse(await sh(newFolder(), command, env, `${JSON.stringify(message)}\n`)))
}
