// wrangler refuses an old Node. Where micromamba is at hand, this puts a new one first on the PATH
// of npm scripts and npx, inside node_modules, and leaves the machine's own Node alone.
import { spawnSync } from 'node:child_process'
import { existsSync, rmSync, symlinkSync } from 'node:fs'
import { resolve } from 'node:path'
import { isNodeNewEnough, NODE_NEEDED } from '../bin/node-version.js'

if (!isNodeNewEnough) {
  const prefix = resolve('node_modules/.node')
  const node = resolve(prefix, 'bin/node')
  const install = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=24']
  if (!existsSync(node) && spawnSync('micromamba', install, { stdio: 'inherit' }).status !== 0) {
    console.error(NODE_NEEDED)
    process.exit(1)
  }
  rmSync('node_modules/.bin/node', { force: true })
  symlinkSync('../.node/bin/node', 'node_modules/.bin/node')
}
