// RFC 6570 says how to expand a template, not how to match one. The libraries that match either
// backtrack without bound or misread URIs that clients send, such as one with a comma in an id.

export type Part =
  | { literal: string }
  | {
      variable: string
      /** The `/`, `.` or `#` before it. With one, the variable may be absent. */
      prefix: string
      /** Whether it may contain `/`, `?` and `#`. */
      isWide: boolean
    }

export interface UriPattern {
  parts: Part[]
  query?: { startsAt: '?' | '&'; variables: string[] }
}

/** The variables of `uri`, decoded, or undefined if it does not match. Takes linear time. */
export function matchUri(pattern: UriPattern, uri: string): Record<string, string> | undefined {
  const { parts, query } = pattern
  const split = query ? uri.indexOf(query.startsAt) : -1
  const path = split < 0 ? uri : uri.slice(0, split)
  const found: [string, string][] = []

  let at = 0
  for (const [index, part] of parts.entries()) {
    if ('literal' in part) {
      if (!path.startsWith(part.literal, at)) return undefined
      at += part.literal.length
    } else if (path.startsWith(part.prefix, at)) {
      const start = at + part.prefix.length
      at = endOfVariable(path, start, parts.slice(index + 1))
      const text = path.slice(start, at)
      if (at <= start || (!part.isWide && /[/?#]/.test(text))) return undefined
      found.push([part.variable, decode(text)])
    }
  }
  if (at < path.length) return undefined

  const search = new URLSearchParams(split < 0 ? '' : uri.slice(split + 1))
  for (const variable of query?.variables ?? []) {
    const value = search.get(variable)
    if (value !== null) found.push([variable, value])
  }
  return Object.fromEntries(found)
}

function endOfVariable(path: string, start: number, [next, ...rest]: Part[]): number {
  if (!next) return path.length
  if ('literal' in next) {
    return rest.length === 0
      ? path.length - next.literal.length
      : path.indexOf(next.literal, start + 1)
  }
  // In `{name}{.ext}` the extension is what follows the last dot.
  const isExtension = next.prefix === '.' && rest.length === 0
  const end = isExtension ? path.lastIndexOf('.') : path.indexOf(next.prefix, start + 1)
  return end > start ? end : endOfVariable(path, start, rest)
}

/** A `%` that starts no escape, as in `50%`, is taken as written. */
function decode(text: string): string {
  try {
    return decodeURIComponent(text)
  } catch {
    return text
  }
}
