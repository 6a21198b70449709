// wrangler refuses an old Node. Where micromamba is at hand, this puts a new one first on the PATH
// of npm scripts and npx, inside node_modules, and leaves the machine's own Node alone.
import { spawnSync } from 'node:child_process'
import { existsSync, rmSync, symlinkSync } from 'node:fs'
import { resolve } from 'node:path'

const [major, minor] = process.versions.node.split('.').map(Number)
const isNewEnough = major > 22 || (major === 22 && minor >= 19)

if (!isNewEnough) {
  const prefix = resolve('node_modules/.node')
  const node = resolve(prefix, 'bin/node')
  const install = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=24']
  if (!existsSync(node) && spawnSync('micromamba', install, { stdio: 'inherit' }).status !== 0) {
    console.error(`wrangler needs Node 22.19 or later, and this is ${process.version}.`)
    console.error('Install Node 24 from https://nodejs.org, then run npm ci again.')
    process.exit(1)
  }
  rmSync('node_modules/.bin/node', { force: true })
  symlinkSync('../.node/bin/node', 'node_modules/.bin/node')
}
