// Open streams on one tenant, against the floor. docs/scaling.md explains the figures.
import { cpus } from 'node:os'
import { median, quantile } from '../support.ts'
import { FEW, measure, type Trial } from './measure.ts'
import { buildServers } from './servers.ts'

/** Listeners, and how many events go to all of them. */
const SIZES = [
  [100, 200],
  [1000, 200],
  [9000, 20],
]

const number = (value: number, digits = value < 10 ? 1 : 0): string =>
  value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits })
const spread = (times: number[]): string =>
  `${number(median(times))} / ${number(quantile(times, 0.99))}`

function printTable(trials: Trial[], columns: Record<string, (trial: Trial) => string>): void {
  const all = { Listeners: (t) => number(t.listeners), Server: (t) => t.name, ...columns }
  const names = Object.keys(all)
  const rows = trials.map((trial) => Object.values(all).map((cell) => cell(trial)))
  for (const row of [names, names.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`)
  console.log()
}

function printTarget(target: string, figure: number, most: number, digits: number): void {
  console.log(`| ${target} | ${number(figure, digits)} | ${figure <= most ? 'met' : 'missed'} |`)
}

const servers = buildServers()
const trials: Trial[] = []
for (const [listeners, rounds] of SIZES) {
  console.error(`Measuring ${listeners} listeners.`)
  trials.push(...(await measure(servers, listeners, rounds)))
}

console.log(`${cpus().length} cores, ${cpus()[0].model}, Node ${process.version}\n`)
printTable(trials, {
  'Connect all, s': (t) => number(t.connectMs / 1000),
  'Connect one, p50 / p99 ms': (t) => spread(t.connects),
  'To all, p50 / p99 ms': (t) => spread(t.toAll),
  [`To ${FEW}, p50 / p99 ms`]: (t) => spread(t.toFew),
  'Lost, repeated': (t) => `${t.tally().lost}, ${t.tally().repeated} of ${number(t.tally().due)}`,
})
printTable(trials, {
  'KiB a listener, connected / after the events': ({ kib }) =>
    `${number(kib.connected)} / ${number(kib.afterEvents)}`,
  'CPU µs a connect': (t) => number(t.cpu.connect / t.connects.length),
  'CPU µs a delivery': (t) => number(t.cpu.toAll / t.toAll.length),
  [`CPU µs an event for ${FEW}`]: (t) => number(t.cpu.toFew / (t.toFew.length / FEW)),
  'CPU µs a listener idle for a keep-alive': (t) => number(t.cpu.idle / t.listeners),
})

const of = (listeners: number, name = 'edgemcp'): Trial =>
  trials.find((trial) => trial.name === name && trial.listeners === listeners)
const slowdown = quantile(of(1000).toAll, 0.99) / quantile(of(1000, 'floor').toAll, 0.99)
const crowding = median(of(9000).toFew) / median(of(100).toFew)

console.log('| Target | Measured | Verdict |\n| --- | --- | --- |')
printTarget('No event lost at 9,000', of(9000).tally().lost, 0, 0)
printTarget('p99 at 1,000 within 2 times the floor', slowdown, 2, 2)
printTarget('At most 130 KiB a listener at 9,000, connected', of(9000).kib.connected, 130, 1)
printTarget('The same, after the events', of(9000).kib.afterEvents, 130, 1)
printTarget(`p50 for ${FEW} of 9,000 within 3 times that for ${FEW} of 100`, crowding, 3, 2)
