import { existsSync, readFileSync } from 'node:fs'
import { join, posix } from 'node:path'
import * as esbuild from 'esbuild'
import { type DefaultTreeAdapterTypes as Html, parse } from 'parse5'
import type { ResourceEntry, ToolEntry } from '../../catalog/manifest.ts'
import type { View } from '../../define/tool.ts'
import { VIEW_MIME_TYPE } from '../../wire/names.ts'
import { explainBundling } from './evaluate.ts'
import type { StaticResource } from './index-file.ts'

interface Reference {
  tag: 'script' | 'style'
  /** A path inside tools/. */
  file: string
  start: number
  end: number
}

const readPage = (tools: string, page: string): string =>
  new TextDecoder().decode(readFileSync(join(tools, page)))

/** The project's own scripts and stylesheets that a page refers to, in order. */
function referencesIn(html: string, page: string): Reference[] {
  const visit = (node: Html.Node): Reference[] => {
    const inside = 'childNodes' in node ? node.childNodes.flatMap(visit) : []
    if (!('tagName' in node) || !node.sourceCodeLocation) return inside
    const { src, rel, href } = Object.fromEntries(
      node.attrs.map(({ name, value }) => [name, value]),
    )
    const isStylesheet = node.tagName === 'link' && rel?.toLowerCase() === 'stylesheet'
    const path = node.tagName === 'script' ? src : isStylesheet && href
    if (!path || /^(?:[a-z][a-z\d+.-]*:|\/\/)/i.test(path)) return inside
    const { startOffset: start, endOffset: end } = node.sourceCodeLocation
    const file = posix.join(posix.dirname(page), path)
    return [{ tag: isStylesheet ? 'style' : 'script', file, start, end }]
  }
  return visit(parse(html, { sourceCodeLocationInfo: true }))
}

/** A page's script runs in a browser, and is not a module of the server. */
export function scriptsOfPages(tools: string, pages: string[]): Set<string> {
  return new Set(
    pages.flatMap((page) => referencesIn(readPage(tools, page), page).map(({ file }) => file)),
  )
}

/** A host gets a view as one document, so its scripts and stylesheets are bundled into it. */
export async function buildView(
  tools: string,
  tool: ToolEntry,
  { file, uri, ...ui }: View & { uri: string },
): Promise<StaticResource> {
  const page = posix.join(posix.dirname(tool.file), file)
  if (!existsSync(join(tools, page))) throw new Error(`view: there is no file tools/${page}.`)
  let body = readPage(tools, page)
  for (const { tag, file, start, end } of referencesIn(body, page).reverse()) {
    if (!existsSync(join(tools, file))) {
      throw new Error(`view: tools/${page} refers to tools/${file}, which does not exist.`)
    }
    body = body.slice(0, start) + (await bundle(tag, join(tools, file))) + body.slice(end)
  }

  const { name, scopes, guard } = tool
  const _meta = Object.keys(ui).length > 0 ? { ui } : undefined
  const description = `The view of ${name}.`
  const listing = JSON.stringify({ uri, name, description, mimeType: VIEW_MIME_TYPE, _meta })
  const entry: ResourceEntry = { name, uri, file: uri, listing, scopes, guard, contentsMeta: _meta }
  return { entry, source: tool.file, mimeType: VIEW_MIME_TYPE, body }
}

async function bundle(tag: Reference['tag'], path: string): Promise<string> {
  const assets = ['.png', '.jpg', '.jpeg', '.gif', '.webp', '.svg', '.woff2']
  const { outputFiles } = await esbuild
    .build({
      entryPoints: [path],
      bundle: true,
      minify: true,
      format: 'esm',
      target: 'es2022',
      loader: Object.fromEntries(assets.map((ending) => [ending, 'dataurl' as const])),
      outdir: 'view',
      write: false,
      logLevel: 'silent',
    })
    .catch(async (error) => {
      throw await explainBundling(error)
    })
  // esbuild escapes closing tags. `<!--` is left, and could make a browser miss the script's end.
  const inline = ({ path, text }: esbuild.OutputFile): string =>
    path.endsWith('.css') || tag === 'style'
      ? `<style>${text}</style>`
      : `<script type="module">${text.replaceAll('<!--', '\\x3C!--')}</script>`
  return outputFiles.map(inline).join('')
}
