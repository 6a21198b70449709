import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Manifest } from '../../catalog/manifest.ts'
import { Failure } from '../failure.ts'
import { evaluate } from './evaluate.ts'
import { type StaticResource, writeFailedIndex, writeIndex } from './index-file.ts'
import { assemble } from './manifest.ts'
import { type Fault, nameModules, scan } from './scan.ts'
import { buildSkill, type Skill } from './skills.ts'
import { buildView, scriptsOfPages } from './views.ts'
import { findConfig, readWorkerConfig } from './worker-config.ts'

export interface BuildOptions {
  /** The folder with the wrangler configuration. */
  project: string
  tools?: string
  out?: string
}

/** Compiles tools/ into the index that the Worker imports, or fails with every faulty file's name. */
export async function build({
  project,
  tools = join(project, 'tools'),
  out = join(project, '.edgemcp'),
}: BuildOptions): Promise<Manifest> {
  findConfig(project)
  mkdirSync(out, { recursive: true })
  const faults: Fault[] = []
  const tree = scan(tools, faults)
  const ofPages = await scriptsOfPages(tools, tree.pages)
  const sources = nameModules(
    tree.scripts.filter((file) => !ofPages.has(file)),
    faults,
  )
  const config = await readWorkerConfig(project, out)
  const { descriptions, usesTasks } = await evaluate(project, tools, sources, config)

  const blaming = async <T>(file: string, work: () => Promise<T>): Promise<T[]> => {
    try {
      return [await work()]
    } catch (error) {
      faults.push({ file, message: Object(error).message })
      return []
    }
  }
  const views: StaticResource[] = []
  for (const description of descriptions) {
    if (description.kind === 'fault') faults.push(description)
    if (description.kind !== 'tool' || !description.view) continue
    const { entry, view } = description
    views.push(...(await blaming(entry.file, () => buildView(project, tools, entry, view))))
  }
  const skills: Skill[] = []
  for (const skill of tree.skills) {
    skills.push(...(await blaming(`${skill.folder}/SKILL.md`, () => buildSkill(tools, skill))))
  }

  const manifest = assemble({ descriptions, views, skills, usesTasks }, faults)
  if (faults.length > 0) {
    throw new Failure(faults.map(({ file, message }) => `tools/${file}: ${message}`).join('\n'))
  }
  const statics = [...views, ...skills.flatMap(({ files }) => files)]
  writeIndex(
    out,
    tools,
    manifest,
    sources.map(({ file }) => file),
    statics,
  )
  return manifest
}

/**
 * `wrangler dev` leaves every request hanging while its build fails, under a dump of the process.
 * So there a fault is printed and served instead, until the file is mended.
 */
export async function buildForDev(project: string): Promise<void> {
  try {
    await build({ project })
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    console.error(error.message)
    const nothing = assemble({ descriptions: [], views: [], skills: [], usesTasks: false }, [])
    writeFailedIndex(join(project, '.edgemcp'), nothing, error.message)
  }
}
