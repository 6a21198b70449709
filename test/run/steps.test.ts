import { describe, expect, test } from 'vitest'
import { useServer } from '../support/server.ts'
import { modern, textOf } from '../support/wire.ts'
import { answering, effectsOf, newId, times, YES } from './support.ts'

const server = useServer('replay', { second: true })
const { marks, marked, release } = effectsOf(server)
const call = (...given) => modern(server.url).call(...given)

/** Makes a call, and gives a function that sends its confirmation, to each isolate in turn. */
async function confirmation(name, args) {
  const params = answering(await call(name, args), { confirm: YES })
  const send = (n = 0) => modern(n % 2 ? server.secondUrl : server.url).call(name, args, params)
  return Object.assign(send, { params })
}

test('a call that neither asks nor stores wakes no Durable Object, even with steps', async () => {
  const before = await server.woken()
  expect(textOf(await call('plain', { id: 'hello' }))).toBe('hello')
  expect((await call('keys')).result.structuredContent).toHaveLength(2)
  expect(await server.woken()).toEqual(before)
})

describe('the same requestState', () => {
  test('sent five times at once to two isolates runs its step once', async () => {
    const id = newId()
    const confirm = await confirmation('remove', { id, isSlow: true })
    const sending = times(5, confirm)
    await marked(id, ['find', 'remove'])
    await release(id)
    const replies = [...(await sending), await confirm()]
    expect(replies.map(textOf)).toEqual(Array(6).fill(textOf(replies[0])))
    expect(replies[0].result.isError).toBeUndefined()
    expect(await marks(id)).toEqual(['find', 'remove'])
  })

  test('runs its step once when the object is aborted in the middle of it', async () => {
    const id = newId()
    const confirm = await confirmation('remove', { id, isSlow: true })
    const sending = times(5, confirm)
    await marked(id, ['find', 'remove'])
    await server.crash((await server.woken('Steps')).at(-1))
    const late = confirm()
    await release(id)
    const replies = [...(await sending), await late]
    expect(replies[0].result.isError).toBeUndefined()
    expect(replies.map(textOf)).toEqual(Array(6).fill(textOf(replies[0])))
    expect(await marks(id)).toEqual(['find', 'remove'])
  })

  test('shares one count of retries, and a failure stays one', async () => {
    const id = newId()
    const confirm = await confirmation('flaky', { id, failures: 3, retries: 2 })
    const replies = [...(await times(5, confirm)), await confirm()]
    expect(replies.map(({ result }) => result.isError)).toEqual(Array(6).fill(true))
    expect(await marks(id)).toHaveLength(3)
  })
})

test('a first request sent twice is two calls', async () => {
  const id = newId()
  await times(2, () => call('remove', { id }, { inputResponses: { confirm: YES } }))
  expect((await marks(id)).sort()).toEqual(['find', 'find', 'remove', 'remove'])
})

test('results and errors look the same on the first run as on a replay', async () => {
  const seen = 'string | at | undefined | RangeError: Too far. | false'
  const asked = await call('shapes')
  expect(asked.result.inputRequests.confirm.params.message).toBe(seen)
  expect(textOf(await call('shapes', {}, answering(asked, { confirm: YES })))).toBe(seen)
})

test('a result that is not JSON is refused, and its work is not retried', async () => {
  expect(textOf(await call('mistake', { id: 'notJson' }))).toContain('a value that is not JSON')
  expect(await marks('notJson')).toEqual(['ran'])
})

test('each step of each call has its own idempotency key', async () => {
  const replies = await times(2, () => call('keys'))
  expect(new Set(replies.flatMap(({ result }) => result.structuredContent)).size).toBe(4)
})

describe('a step that throws', () => {
  const run = async (args) => {
    const id = newId()
    const reply = await (await confirmation('flaky', { id, ...args }))()
    return { id, reply, keys: await marks(id) }
  }

  test('is retried by its policy, with the same idempotency key', async () => {
    const { reply, keys } = await run({ failures: 2, retries: 2 })
    expect(textOf(reply)).toBe('3')
    expect(keys).toEqual(Array(3).fill(keys[0]))
  })

  test('keeps its cause from the client and gives it to the log', async () => {
    const { reply, keys } = await run({ failures: 1, retries: 0 })
    expect(keys).toHaveLength(1)
    expect(reply.text).not.toContain('hunter2')
    const [errorId] = textOf(reply).match(/[\da-f-]{36}/)
    await expect.poll(() => server.logs.find((line) => line.includes(errorId))).toContain('hunter2')
  })

  test('a ToolError is not retried', async () => {
    const { reply, keys } = await run({ failures: 1, retries: 5, isToolError: true })
    expect(textOf(reply)).toBe('No such account.')
    expect(keys).toHaveLength(1)
  })

  test('inside another is tried again by the outer retry, and its finished sibling is not', async () => {
    const { id, reply } = await run({ failures: 2, retries: 2, isNested: true })
    expect(textOf(reply)).toBe('3')
    expect(await marks(`${id}:first`)).toEqual(['ran'])
  })
})

describe('when the client leaves in the middle of a step', () => {
  async function leave(heedsSignal) {
    const args = { id: newId(), heedsSignal }
    const confirm = await confirmation('left', args)
    const params = { name: 'left', arguments: args, ...confirm.params, _meta: { progressToken: 1 } }
    const reply = await modern(server.url).open('tools/call', params)
    await marked(args.id, ['began'])
    reply.close()
    await marked(args.id, ['began', 'aborted'])
    await release(args.id)
    return { text: textOf(await confirm(1)), effects: await marks(args.id) }
  }

  test('the step finishes, and the retry gets its result', async () => {
    expect(await leave(false)).toEqual({ text: '1', effects: ['began', 'aborted', 'next'] })
  })

  test('a step that stops for the signal has not failed, and the retry runs it', async () => {
    expect(await leave(true)).toEqual({ text: '2', effects: ['began', 'aborted', 'began', 'next'] })
  })
})

test('timeoutMs ends the call and aborts ctx.signal', async () => {
  const id = newId()
  const reply = await call('slow', { id })
  expect(reply.result.isError).toBe(true)
  expect(textOf(reply)).toContain('timed out after 50 ms')
  await marked(id, ['TimeoutError'])
})
