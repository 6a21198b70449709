import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Schema } from '../define/schema.ts'
import { quote } from '../wire/json.ts'
import type { Path, UnknownKey } from './tidy.ts'

export interface Fault {
  path: Path
  message: string
}

export type Verdict = { value: unknown; faults?: undefined } | { faults: Fault[] }

/** A body within the limits can hold a million faults, and a model needs only the first few. */
const FAULTS_SHOWN = 50

export async function check(
  schema: Schema,
  value: unknown,
  unknownKeys: UnknownKey[] = [],
): Promise<Verdict> {
  const outcome = await schema['~standard'].validate(value)
  if (!outcome.issues && unknownKeys.length === 0) return outcome
  const unknown = unknownKeys.slice(0, FAULTS_SHOWN).map(({ path, allowed }) => {
    const keys = Object.keys(allowed.properties ?? {}).join(', ')
    return { path, message: `Unknown key. ${keys ? `The keys are: ${keys}` : 'There are none'}` }
  })
  return {
    faults: [...unknown, ...(outcome.issues ?? []).slice(0, FAULTS_SHOWN).flatMap(faultsOf)],
  }
}

/** zod says only "Invalid input" of a union, and keeps the reasons aside. The nearest is shown. */
function faultsOf(
  issue: StandardSchemaV1.Issue & { errors?: StandardSchemaV1.Issue[][] },
): Fault[] {
  const path = (issue.path ?? []).map((segment) => {
    const key = typeof segment === 'object' ? segment.key : segment
    return typeof key === 'number' ? key : String(key)
  })
  const nearest = issue.errors
    ?.filter((issues) => issues.every((inner) => inner.path?.length))
    .sort((a, b) => a.length - b.length)[0]
  if (!nearest) return [{ path, message: issue.message }]
  const inner = nearest.slice(0, FAULTS_SHOWN).flatMap(faultsOf)
  return inner.map((fault) => ({ ...fault, path: [...path, ...fault.path] }))
}

export function describeFaults(faults: Fault[]): string {
  return faults.map(({ path, message }) => `- ${describePath(path)}: ${message}`).join('\n')
}

function describePath(path: Path): string {
  const segments = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`
    return /^[\w$-]{1,64}$/.test(key) ? `.${key}` : `[${quote(key)}]`
  })
  return segments.join('').replace(/^\./, '') || '(the whole value)'
}
