import { median } from '../support.ts'
import { SERVERS, SIZES } from './cases.ts'
import { cpuOf, type Figures } from './report.ts'

const WIDTH = 720
const LEFT = 170
const LONGEST = 460
const ROW = 22

/** CPU per call as bars on one linear scale. */
export function chart({ requests }: Figures): string {
  const groups = [
    [{ label: 'floor', name: 'call floor' }],
    ...SIZES.map((tools) =>
      SERVERS.map((server) => ({
        label: `${server}, ${tools} tools`,
        name: `call ${server} ${tools}`,
      })),
    ),
  ]
  const micros = (name: string): number => median(cpuOf(requests[name]))
  const most = Math.max(...groups.flat().map(({ name }) => micros(name)))
  const shapes: string[] = []
  let y = 48
  for (const group of groups) {
    for (const { label, name } of group) {
      const width = Math.round((micros(name) / most) * LONGEST)
      const fill = label.startsWith('edgemcp') ? '#e8590c' : '#8c959f'
      shapes.push(
        `<text x="${LEFT - 10}" y="${y + 13}" text-anchor="end">${label}</text>`,
        `<rect x="${LEFT}" y="${y}" width="${width}" height="16" rx="2" fill="${fill}"/>`,
        `<text x="${LEFT + width + 8}" y="${y + 13}">${Math.round(micros(name))} µs</text>`,
      )
      y += ROW
    }
    y += ROW / 2
  }
  const title = 'CPU for one tools/call (shorter is better)'
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" font-family="sans-serif" font-size="13">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${y}" rx="6" fill="#fff"/>`,
    `<text x="16" y="28" font-size="15" font-weight="bold">${title}</text>`,
    ...shapes,
    '</svg>\n',
  ].join('\n')
}
