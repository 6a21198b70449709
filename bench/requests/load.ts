import { Agent, request as httpRequest, type IncomingHttpHeaders } from 'node:http'
import type { Workerd } from '../support.ts'

export const CONNECTIONS = 8

export interface Request {
  headers: Record<string, string>
  body: Buffer
}

export interface Answer {
  headers: IncomingHttpHeaders
  body: Buffer
}

export interface Sample {
  cpuMicros: number
  perSecond: number
}

const agent = new Agent({ keepAlive: true })

export function post(server: Workerd, { headers, body }: Request): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', headers, agent, timeout: 30_000 }
    const request = httpRequest(`${server.url}/mcp`, options, (response) => {
      const chunks: Buffer[] = []
      response.on('data', (chunk) => chunks.push(chunk))
      response.on('end', () => resolve({ headers: response.headers, body: Buffer.concat(chunks) }))
    })
    request.on('timeout', () => request.destroy(new Error('No answer in 30 seconds.')))
    request.on('error', reject).end(body)
  })
}

function message(method: string, params: object, headers: Request['headers']): Request {
  const common = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  const body = Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }))
  return { headers: { ...common, ...headers }, body }
}

export function modern(method: string, params: { name?: string } = {}, headers = {}): Request {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'bench', version: '1' },
    'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
  }
  const name = params.name && { 'mcp-name': params.name }
  const standard = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, ...name }
  return message(method, { ...params, _meta }, { ...standard, ...headers })
}

export function legacy(method: string, params = {}, headers = {}): Request {
  return message(method, params, { 'mcp-protocol-version': '2025-06-18', ...headers })
}

/** The result in an answer, whether it came as JSON or as one event. */
export function resultOf({ body }: Answer) {
  const text = body.toString()
  const { result } = JSON.parse(text.match(/^data: (.+)/m)?.[1] ?? text)
  if (!result) throw new Error(`There is no result in ${text.slice(0, 300)}`)
  return result
}

/** Repeats `operation` on several connections for about `ms`, and gives what each one cost. */
export async function drive(
  server: Workerd,
  operation: () => Promise<void>,
  ms: number,
  connections = CONNECTIONS,
): Promise<Sample> {
  const cpuBefore = server.cpuMicros()
  const startedAt = performance.now()
  let count = 0
  const loop = async (): Promise<void> => {
    do {
      await operation()
      count++
    } while (performance.now() - startedAt < ms)
  }
  await Promise.all(Array.from({ length: connections }, loop))
  const seconds = (performance.now() - startedAt) / 1000
  return { cpuMicros: (server.cpuMicros() - cpuBefore) / count, perSecond: count / seconds }
}
