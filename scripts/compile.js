// Writes dist/, which is what the package holds. A checkout never reads it.
import { spawnSync } from 'node:child_process'
import { rmSync } from 'node:fs'

rmSync('dist', { recursive: true, force: true })
const compiled = spawnSync('tsc -p scripts/tsconfig.dist.json', { shell: true, stdio: 'inherit' })
process.exitCode = compiled.status ?? 1
