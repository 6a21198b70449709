import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import {
  ElicitRequestSchema,
  ResourceListChangedNotificationSchema,
  ResourceUpdatedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js'
import { describe, expect, onTestFinished, test } from 'vitest'
import { ROOT } from '../support/bundle.ts'
import { useServer } from '../support/server.ts'
import { accept, MODERN } from '../support/wire.ts'

const info = { name: 'test', version: '1' }
const capabilities = { elicitation: { form: {} } }

async function first(url, { onQuestion, onUpdate, onListChange }) {
  const client = new OldClient(info, { capabilities })
  client.setRequestHandler(ElicitRequestSchema, onQuestion)
  client.setNotificationHandler(ResourceUpdatedNotificationSchema, onUpdate)
  client.setNotificationHandler(ResourceListChangedNotificationSchema, onListChange)
  const transport = new OldTransport(url)
  await client.connect(transport)
  return { client, agreed: transport.protocolVersion }
}

const second =
  (mode) =>
  async (url, { onQuestion, onUpdate, onListChange }) => {
    const client = new Client(info, { capabilities, versionNegotiation: { mode } })
    client.setRequestHandler('elicitation/create', onQuestion)
    client.setNotificationHandler('notifications/resources/updated', onUpdate)
    client.setNotificationHandler('notifications/resources/list_changed', onListChange)
    await client.connect(new StreamableHTTPClientTransport(url))
    return { client, agreed: client.getNegotiatedProtocolVersion() }
  }

describe.skipIf(!existsSync(join(ROOT, 'tools/notes')))('the notes example', () => {
  const server = useServer(ROOT)

  test.each([
    ['1.x', first, '2025-11-25'],
    ['2.x in legacy mode', second('legacy'), '2025-11-25'],
    ['2.x in auto mode', second('auto'), MODERN],
    ['2.x pinned', second({ pin: MODERN }), MODERN],
  ])('works from the official client %s', async (text, connect, version) => {
    const answers = [{ action: 'decline' }, accept({ sure: true })]
    const updated = []
    let listChanges = 0
    const { client, agreed } = await connect(new URL(server.url), {
      onQuestion: () => answers.shift(),
      onUpdate: ({ params }) => void updated.push(params.uri),
      onListChange: () => void listChanges++,
    })
    onTestFinished(() => client.close())
    expect(agreed).toBe(version)
    const call = async (name, args) =>
      (await client.callTool({ name, arguments: args })).structuredContent

    expect((await client.listTools()).tools.map(({ name }) => name)).toContain('notes_add')
    const { id, uri } = await call('notes_add', { text })
    expect((await call('notes_search', { query: text })).notes).toMatchObject([{ id }])
    expect((await client.listResources()).resources.map((listed) => listed.uri)).toContain(uri)
    expect((await client.readResource({ uri })).contents[0].text).toBe(text)
    const { messages } = await client.getPrompt({ name: 'notes_review', arguments: { id } })
    expect(messages[0].content.text).toContain(uri)
    const ref = { type: 'ref/prompt', name: 'notes_review' }
    const { completion } = await client.complete({ ref, argument: { name: 'id', value: id } })
    expect(completion.values).toEqual([id])

    if (version !== MODERN) await client.subscribeResource({ uri })
    else await client.listen({ resourceSubscriptions: [uri], resourcesListChanged: true })
    expect(await call('notes_delete', { id })).toEqual({ deleted: false })
    expect(await call('notes_delete', { id })).toEqual({ deleted: true })
    expect(answers).toEqual([])
    await expect.poll(() => updated).toEqual([uri])
    await expect.poll(() => listChanges).toBeGreaterThan(0)
    await expect(client.readResource({ uri })).rejects.toThrow(/not found/i)
  })
})
