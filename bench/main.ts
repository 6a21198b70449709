// npm run bench prints the figures. With `-- --write` it also puts them in docs/performance.md.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { callerCases, comparedCases, heavyCases } from './requests/cases.ts'
import { chart } from './requests/chart.ts'
import { startIssuer } from './requests/issuer.ts'
import { measureCases, measureSaves, measureStarts, measureUpload } from './requests/measure.ts'
import { SPLIT } from './requests/projects.ts'
import { report } from './requests/report.ts'
import { ROOT } from './support.ts'

const { values } = parseArgs({ options: { write: { type: 'boolean' } } })

function stage<T>(name: string, work: () => T): T {
  console.error(`Measuring ${name}`)
  return work()
}

const issuer = await startIssuer()
const figures = {
  requests: {
    ...(await stage('calls and lists', async () => measureCases(await comparedCases()))),
    ...(await stage('kinds of caller', async () => measureCases(await callerCases(issuer)))),
    ...(await stage('large and stateful calls', async () => measureCases(await heavyCases()))),
  },
  starts: await stage('start-up', measureStarts),
  uploadBytes: stage('the upload', measureUpload),
  saves: await stage('saves under wrangler dev', measureSaves),
  splitSaves: await stage('saves of a split Worker', () => measureSaves(SPLIT)),
}
issuer.stop()

const text = report(figures)
console.log(text)
if (values.write) {
  const page = join(ROOT, 'docs/performance.md')
  const between = /(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)/s
  writeFileSync(
    page,
    readFileSync(page, 'utf8').replace(between, () => `\n${text}\n\n`),
  )
  writeFileSync(join(ROOT, 'docs/performance.svg'), chart(figures))
}
