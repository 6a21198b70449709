import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { deployBundle, ROOT, startWorkerd, type Workerd } from '../support.ts'

const PROJECT = {
  'src/worker.ts': readFileSync(join(ROOT, 'src/worker.ts'), 'utf8'),
  'tools/feed.resource.ts': `
    import { resource } from 'edgemcp'

    export default resource({ uri: 'feed://{id}', description: 'A feed.', read: ({ id }) => id })`,
  'tools/touch.ts': `
    import { tool } from 'edgemcp'
    import * as z from 'zod'

    export default tool({
      description: 'Announce a change.',
      input: z.object({ uri: z.string() }),
      async run({ uri }, ctx) {
        await ctx.notify.resourceUpdated(uri)
        return 'done'
      },
    })`,
}

/** For each contender, a way to start it in a fresh process. */
export function buildServers(): Record<string, () => Promise<Workerd>> {
  const ours = deployBundle('listen', PROJECT)
  const floor = readFileSync(join(import.meta.dirname, 'floor.js'), 'utf8')
  const durableObjects = { FLOOR: { className: 'Floor', useSQLite: true } }
  return {
    edgemcp: () => startWorkerd(ours),
    floor: () =>
      startWorkerd([{ type: 'ESModule', path: 'floor.js', contents: floor }], { durableObjects }),
  }
}
