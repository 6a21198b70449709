#!/usr/bin/env node
// Plain JavaScript, so that a Node too old for the rest can still say so.
import { existsSync } from 'node:fs'
import { isNodeNewEnough, NODE_NEEDED } from './node-version.js'

// A checkout runs its source. The package has none, as Node strips no types under node_modules.
const source = new URL('../src/cli/main.ts', import.meta.url)
const isCheckout = existsSync(source)

const [command = 'help', ...rest] = process.argv.slice(2)
const needsWrangler =
  !['init', 'help'].includes(command) &&
  !command.startsWith('-') &&
  !rest.some((word) => word === '--help' || word === '-h')

if (!isNodeNewEnough && (isCheckout || needsWrangler)) {
  console.error(NODE_NEEDED)
  process.exit(1)
}
await import(isCheckout ? source.href : '../dist/cli/main.js')
