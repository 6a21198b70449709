#!/usr/bin/env node
// Plain JavaScript, so that a Node too old for the rest can still say so.
import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { isNodeNewEnough, NODE_NEEDED } from './node-version.js'

// A checkout runs its source. The package has none, as Node strips no types under node_modules.
const source = new URL('../src/cli/main.ts', import.meta.url)
const isCheckout = existsSync(source)

const [command = 'help', ...rest] = process.argv.slice(2)
const needsWrangler =
  !['init', 'help'].includes(command) &&
  !command.startsWith('-') &&
  !rest.some((word) => word === '--help' || word === '-h')

// Put there by scripts/ensure-node.js. A host that starts this from elsewhere has no PATH to it.
const newerNode = fileURLToPath(new URL('../node_modules/.node/bin/node', import.meta.url))

if (isNodeNewEnough || !(isCheckout || needsWrangler)) {
  await import(isCheckout ? source.href : '../dist/cli/main.js')
} else if (existsSync(newerNode)) {
  const args = [fileURLToPath(source), command, ...rest]
  const child = spawn(newerNode, args, { stdio: 'inherit' })
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal))
  child.on('exit', (status) => process.exit(status ?? 1))
} else {
  console.error(NODE_NEEDED)
  process.exitCode = 1
}
