import { availableParallelism, cpus } from 'node:os'
import workerd from 'workerd/package.json' with { type: 'json' }
import { median, quantile } from '../support.ts'
import { FLOORS, SERVERS, SIZES } from './cases.ts'
import type { Sample } from './load.ts'

export interface Figures {
  requests: Record<string, Sample[]>
  starts: Record<string, number[]>
  uploadBytes: number
  saves: number[]
  splitSaves: number[]
}

const whole = (value: number): string => Math.round(value).toLocaleString('en-US')

const spread = (values: number[]): string =>
  `${whole(median(values))} (${whole(quantile(values, 0.25))}–${whole(quantile(values, 0.75))})`

const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')

export const cpuOf = (samples: Sample[]): number[] => samples.map(({ cpuMicros }) => cpuMicros)

/** The start-up CPU of a server above the floor's in the same round, in milliseconds. */
function aboveFloor({ starts }: Figures, name: string): number[] {
  return starts[name].map((micros, round) => (micros - starts.floor[round]) / 1000)
}

function targets(figures: Figures): string[][] {
  const { requests, uploadBytes, saves, splitSaves } = figures
  const row = (measure: string, value: number, most: number, unit = '×'): string[] => [
    measure,
    `${value.toPrecision(3)} ${unit}`,
    `${Number(most.toPrecision(3))} ${unit}`,
    value <= most ? 'met' : '**missed**',
  ]
  const ratio = (a: string, b: string): number =>
    median(requests[a].map(({ cpuMicros }, round) => cpuMicros / requests[b][round].cpuMicros))
  const start = (name: string): number => median(aboveFloor(figures, name))
  return [
    ...[50, 500].flatMap((tools) => [
      row(
        `A call, ${tools} tools, against the floor`,
        ratio(`call edgemcp ${tools}`, 'call floor'),
        1.3,
      ),
      row(
        `A call, ${tools} tools, against mcp-lite`,
        ratio(`call edgemcp ${tools}`, `call mcp-lite ${tools}`),
        1,
      ),
    ]),
    row('A call, 50 tools, against the SDK', ratio('call edgemcp 50', 'call SDK 50'), 0.2),
    row('A list, 50 tools, against mcp-lite', ratio('list edgemcp 50', 'list mcp-lite 50'), 1),
    row(
      'A list, 500 tools, against mcp-lite',
      ratio('list edgemcp 500', 'list mcp-lite 500'),
      1 / 3,
    ),
    row('A 2025 call in a session, against a modern one', ratio('legacy', 'plain'), 1.3),
    row('A call with an API key, against a plain one', ratio('key', 'plain'), 1.5),
    row('A call with a JWT seen before, against a plain one', ratio('jwt', 'plain'), 1.5),
    row(
      'Start-up above the floor, 500 tools, against the SDK',
      start('edgemcp 500') / start('SDK 500'),
      0.25,
    ),
    row('The same, as a split Worker', start('edgemcp split 500') / start('SDK 500'), 0.25),
    row('A 4 MB argument, against one of 400 KB', ratio('4 MB', '400 KB'), 12),
    row("The template's upload, gzipped", uploadBytes / 1024, 100, 'KiB'),
    row('From a save until it is live, 50 tools', median(saves) / 1000, 3, 's'),
    row('The same, as a split Worker', median(splitSaves) / 1000, 3, 's'),
  ]
}

const OTHERS = {
  plain: 'A plain call, on a server that also takes keys and JWTs',
  legacy: 'A 2025 call in a session',
  key: 'A call with one of ten API keys',
  jwt: 'A call with a JWT seen before',
  limited: 'A plain call with the rate limit binding, as miniflare simulates it',
  '400 KB': 'A call with a 400 KB argument',
  '4 MB': 'A call with a 4 MB argument',
  'round trip': 'An input round trip: two requests, and a step claimed in a new object',
  'store and notify': 'A call that stores and notifies, with nobody listening',
}

export function report(figures: Figures): string {
  const { requests } = figures
  const cells = (name: string): string[] => [
    spread(cpuOf(requests[name])),
    whole(median(requests[name].map(({ perSecond }) => perSecond))),
  ]
  const compared = SIZES.flatMap((tools) =>
    SERVERS.map((server) => {
      const name = `${server} ${tools}`
      const start = spread(aboveFloor(figures, name))
      return [server, `${tools}`, ...cells(`call ${name}`), ...cells(`list ${name}`), start]
    }),
  )
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}`
  return [
    `Measured on ${machine}, with workerd ${workerd.version}.`,
    table(['CPU, unless a unit is given', 'Measured', 'Target, at most', ''], targets(figures)),
    table(
      [
        'Server',
        'Tools',
        'Call, µs',
        'Calls/s',
        'List, µs',
        'Lists/s',
        'Start-up above the floor, ms',
      ],
      [...FLOORS.map((name) => [name, '', ...cells(`call ${name}`), '', '', '']), ...compared],
    ),
    table(
      ['edgemcp', 'µs', 'Per second'],
      Object.entries(OTHERS).map(([name, label]) => [label, ...cells(name)]),
    ),
  ].join('\n\n')
}
