import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { Bridge } from '../../src/cli/stdio/bridge.ts'

// Real processes meet this moment only by chance, so here the Worker is a stand-in that has moved.
test('a request that finds the Worker gone waits for its successor', async () => {
  const pong = { jsonrpc: '2.0', id: 1, result: {} }
  const listening = async () => {
    const server = createServer((_, response) => response.end(JSON.stringify(pong)))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    return { server, url: `http://127.0.0.1:${server.address().port}/mcp` }
  }
  const [gone, successor] = [await listening(), await listening()]
  onTestFinished(() => void successor.server.close())
  await once(gone.server.close(), 'close')

  const urls = [gone.url, gone.url, successor.url]
  const written = []
  const bridge = new Bridge({
    url: async () => urls.shift(),
    manifest: { tools: [] },
    write: (message) => written.push(message),
  })
  bridge.receive('{"jsonrpc":"2.0","id":1,"method":"ping"}')
  await bridge.drained()
  expect(written).toEqual([pong])
})
