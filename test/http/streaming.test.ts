import { expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { modern, textOf } from '../support/wire.ts'

const LOG_LEVEL = 'io.modelcontextprotocol/logLevel'

const server = useServer('protocol')
const report = (_meta, args, headers) => modern(server.url).call('report', args, { _meta }, headers)
const paramsOf = (reply, method) => reply.of(method).map(({ params }) => params)

test('a client that asks for neither progress nor logs gets plain JSON', async () => {
  const reply = await report({})
  expect([reply.isStream, textOf(reply)]).toEqual([false, 'Reported.'])
})

test.each(['token', '', 0])(
  'progress comes under the token %j, before the result',
  async (progressToken) => {
    const reply = await report({ progressToken })
    expect(reply.messages.map(({ params }) => params)).toEqual([
      { progressToken, progress: 1, total: 10, message: 'Step 1' },
      { progressToken, progress: 2, total: 10, message: 'Step 2' },
      undefined,
    ])
    expect(textOf(reply)).toBe('Reported.')
    expect(reply.headers.get('x-accel-buffering')).toBe('no')
  },
)

test('progress that does not increase is left out', async () => {
  const reply = await report({ progressToken: 1 }, { amounts: [0, 3, 3, 2, 3.5] })
  expect(paramsOf(reply, 'notifications/progress').map(({ progress }) => progress)).toEqual([
    0, 3, 3.5,
  ])
})

test.each([
  ['debug', ['debug', 'info', 'error']],
  ['warning', ['error']],
  ['emergency', []],
])('the log level %s gets %j', async (threshold, levels) => {
  const reply = await report({ [LOG_LEVEL]: threshold })
  expect(paramsOf(reply, 'notifications/message')).toEqual(
    levels.map((level) => ({ level, data: { level } })),
  )
  expect(reply.of('notifications/progress')).toEqual([])
  expect(reply.isStream).toBe(levels.length > 0)
})

test('a client that takes only JSON gets its result without the notifications', async () => {
  const reply = await report(
    { progressToken: 1, [LOG_LEVEL]: 'debug' },
    {},
    { accept: 'application/json' },
  )
  expect([reply.isStream, textOf(reply)]).toEqual([false, 'Reported.'])
})

test.each([
  ['a call that reports progress', { progressToken: 1 }],
  ['a quiet call', {}],
])('closing the stream cancels %s, and no other', async (label, _meta) => {
  const start = (name) =>
    modern(server.url).open('tools/call', { name: 'wait', arguments: { label: name }, _meta })
  const [closed, kept] = await Promise.all([start(`${label} first`), start(`${label} second`)])
  closed.close()
  await expect.poll(() => server.logs).toContain(`Cancelled ${label} first`)
  expect(server.logs).not.toContain(`Cancelled ${label} second`)
  expect(kept.hasEnded).toBe(false)
  kept.close()
  await expect.poll(() => server.logs).toContain(`Cancelled ${label} second`)
  // The first handler has thrown its abort by now, which is no fault.
  expect(server.logs.filter((line) => line.includes('errorId'))).toEqual([])
})
