import { startServer } from 'edgemcp/testing'
import { afterAll, expect, test } from 'vitest'

const server = await startServer()
afterAll(() => server.close())

test('greets by name', async () => {
  const { text } = await server.call('greet', { name: 'world' })
  expect(text).toBe('Hello, world!')
})
