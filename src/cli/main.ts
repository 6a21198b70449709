import { resolve } from 'node:path'
import { build, buildForDev } from './build/build.ts'
import { Failure } from './failure.ts'

const [command, folder = '.'] = process.argv.slice(2)

try {
  if (command !== 'build') throw new Failure('Usage: edgemcp build [folder]')
  const project = resolve(folder)
  await (process.env.WRANGLER_COMMAND === 'dev' ? buildForDev(project) : build({ project }))
} catch (error) {
  if (!(error instanceof Failure)) throw error
  console.error(error.message)
  process.exitCode = 1
}
