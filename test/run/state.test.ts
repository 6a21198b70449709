import { describe, expect, test } from 'vitest'
import { startServer, useServer } from '../support/server.ts'
import { modern, textOf } from '../support/wire.ts'
import { answering, effectsOf, keysOf, newId, YES } from './support.ts'

const server = useServer('replay', { options: { limits: { rounds: 3, stateBytes: 2048 } } })
const { marks, marked, release } = effectsOf(server)
const call = (...given) => modern(server.url).call(...given)

function expectRefusal({ error }, cause) {
  expect(error.code).toBe(-32602)
  expect(error.message).toContain(cause)
}

test('a call goes on after the server is killed, and its finished step stays finished', async () => {
  const args = { id: newId() }
  const params = answering(await call('remove', args), { confirm: YES })
  await server.restart()
  const removed = textOf(await call('remove', args, params))
  await server.restart()
  expect(textOf(await call('remove', args, params))).toBe(removed)
  expect(await marks(args.id)).toEqual(['find', 'remove'])
})

test('a step that a kill cut off runs again, and its claim holds up no retry for good', async () => {
  const args = { id: newId(), isSlow: true }
  const params = answering(await call('remove', args), { confirm: YES })
  const cutOff = expect(call('remove', args, params)).rejects.toThrow()
  await marked(args.id, ['find', 'remove'])
  await server.restart()
  await cutOff
  await release(args.id)
  expect((await call('remove', args, params)).result.isError).toBeUndefined()
  expect(await marks(args.id)).toEqual(['find', 'remove', 'remove'])
})

describe('a requestState', () => {
  test('that was tampered with is refused', async () => {
    const args = { id: newId() }
    const { requestState: state } = (await call('remove', args)).result
    const changed = (at) =>
      state.slice(0, at) + (state[at] === 'A' ? 'B' : 'A') + state.slice(at + 1)
    const places = [0, 80, state.length >> 1, state.length - 1]
    for (const requestState of [...places.map(changed), state.slice(0, -1), `${state}A`, 'x']) {
      const reply = await call('remove', args, { requestState, inputResponses: { confirm: YES } })
      expectRefusal(reply, 'was altered')
    }
    expect(await marks(args.id)).toEqual(['find'])
  })

  test('is refused for another tool, other arguments or another method', async () => {
    const args = { id: newId() }
    const params = answering(await call('interview', args), {})
    const asPrompt = { name: 'interview', arguments: args, ...params }
    expectRefusal(await call('remove', args, params), 'another')
    expectRefusal(await call('interview', { id: 'other' }, params), 'another')
    expectRefusal(await modern(server.url).request('prompts/get', asPrompt), 'another')
    expect(keysOf(await call('interview', args, params))).toEqual(['folders', 'who'])
  })

  test('is refused for another resource', async () => {
    const read = (params) => modern(server.url).request('resources/read', params)
    const params = answering(await read({ uri: 'interview://a' }), {})
    expectRefusal(await read({ uri: 'interview://b', ...params }), 'another')
  })

  test('does not depend on the order of the arguments', async () => {
    const id = newId()
    const params = answering(await call('remove', { id, isSlow: false }), { confirm: YES })
    await call('remove', { isSlow: false, id }, params)
    expect(await marks(id)).toEqual(['find', 'remove'])
  })

  test('expires, and then so does what its call stored', async () => {
    const brief = await startServer('replay', { options: { limits: { stateMs: 2000, rounds: 1 } } })
    const client = modern(brief.url)
    const args = { id: newId() }
    let params = {}
    // A stalled machine can let a state expire before its first use.
    await expect
      .poll(async () => {
        params = answering(await client.call('remove', args), { confirm: YES })
        return (await client.call('remove', args, params)).result
      })
      .toBeDefined()
    const [steps] = await brief.woken('Steps')
    await expect.poll(() => brief.inspect(steps)).toMatchObject({ keys: [], alarm: null })
    expectRefusal(await client.call('remove', args, params), 'limits.stateMs')
  })
})

test.for([3000, 3_000_000])('steps of %i characters are kept in storage', async (length) => {
  const args = { id: newId(), length }
  const first = await call('large', args)
  const again = () => call('large', args, answering(first, { first: YES }))
  const replies = [first, await again(), await again()]
  for (const { result } of replies) expect(result.requestState.length).toBeLessThanOrEqual(2048)
  const last = await call('large', args, answering(replies[2], { second: YES }))
  expect(last.result.structuredContent).toEqual({ length, areIntact: true })
  expect(await marks(args.id)).toEqual(['before', 'after'])
})

test.for([
  [3, 'done'],
  [4, 'limits.rounds'],
])('under a limit of 3 rounds, a call that needs %i ends with "%s"', async ([rounds, text]) => {
  let reply = await call('many', { rounds })
  for (const round of [1, 2, 3]) {
    reply = await call('many', { rounds }, answering(reply, { [`round ${round}`]: YES }))
  }
  expect(textOf(reply)).toContain(text)
})
