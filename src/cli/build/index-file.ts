import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join, relative, sep } from 'node:path'
import type { Manifest, ResourceEntry } from '../../catalog/manifest.ts'

/** A resource whose contents the build already has: a view, or a file of a skill. */
export interface StaticResource {
  entry: ResourceEntry
  /** The path inside tools/ to blame for it. */
  source: string
  mimeType: string
  body: string | Buffer
}

const HEADER = '// Written by `edgemcp build` from tools/. Changes to this file are lost.'

const TYPES = `${HEADER}
import type { Modules } from 'edgemcp'

declare const modules: Modules
export default modules
`

export function writeIndex(
  out: string,
  tools: string,
  manifest: Manifest,
  files: string[],
  statics: StaticResource[],
): void {
  const text = JSON.stringify
  // The bundler turns each import() into a function that runs the module when it is first called.
  const imports = files.map((file) => {
    const path = relative(out, join(tools, file)).replaceAll(sep, '/')
    return `    ${text(file)}: () => import(${text(`./${path}`)}),`
  })
  // Tools may share a view, which is then in the upload once.
  const readers = new Map<string, string>()
  const inlined = statics.map(({ entry, mimeType, body }) => {
    const value =
      typeof body === 'string'
        ? text(body)
        : `Uint8Array.fromBase64(${text(body.toString('base64'))})`
    if (!readers.has(value)) readers.set(value, `read${readers.size}`)
    const module = `{ mimeType: ${text(mimeType)}, read: ${readers.get(value)} }`
    return `    ${text(entry.file)}: async () => ({ default: ${module} }),`
  })
  const head = [HEADER, ...[...readers].map(([value, name]) => `const ${name} = () => ${value}`)]
  const load = [...imports, ...inlined].join('\n')
  writeIfChanged(join(out, 'modules.d.ts'), TYPES)
  writeIfChanged(
    join(out, 'modules.js'),
    `${head.join('\n')}\nexport default {\n  manifest: ${text(manifest)},\n  load: {\n${load}\n  },\n}\n`,
  )
}

/** An index of no modules, whose server answers every request with what is wrong. */
export function writeFailedIndex(out: string, manifest: Manifest, failure: string): void {
  const modules = JSON.stringify({ manifest, failure, load: {} })
  writeIfChanged(join(out, 'modules.d.ts'), TYPES)
  writeIfChanged(join(out, 'modules.js'), `${HEADER}\nexport default ${modules}\n`)
}

/** A needless write would set off whatever watches the file. The rename lets none see half of it. */
export function writeIfChanged(path: string, contents: string): void {
  if (existsSync(path) && readFileSync(path, 'utf8') === contents) return
  const partial = `${path}.${process.pid}`
  writeFileSync(partial, contents)
  renameSync(partial, path)
}
