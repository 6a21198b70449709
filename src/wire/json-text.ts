// Most of what a long list costs is copying its text and encoding it. So a text that is sent many
// times is kept as bytes, and each request writes only what goes around them.

/** Below this, a stream costs more than it saves. */
const LONG_CHARACTERS = 64_000

const encoder = new TextEncoder()

/** Serialised JSON, or a part of some. */
export type JsonText = string | { before: string; kept: Uint8Array; after: string }

/** The form in which `json` is cheapest to send again and again. */
export function keep(json: string): JsonText {
  if (json.length < LONG_CHARACTERS) return json
  return { before: '', kept: encoder.encode(json), after: '' }
}

export function enclose(before: string, json: JsonText, after: string): JsonText {
  if (typeof json === 'string') return before + json + after
  return { before: before + json.before, kept: json.kept, after: json.after + after }
}

export function asString(json: JsonText): string {
  if (typeof json === 'string') return json
  return json.before + new TextDecoder().decode(json.kept) + json.after
}

export function asBody(json: JsonText): BodyInit {
  if (typeof json === 'string') return json
  // Not a byte stream, which would take the kept buffer away from the next request.
  return new ReadableStream({
    start(controller) {
      controller.enqueue(encoder.encode(json.before))
      controller.enqueue(json.kept)
      controller.enqueue(encoder.encode(json.after))
      controller.close()
    },
  })
}
