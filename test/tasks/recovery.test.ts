import { describe, expect, test } from 'vitest'
import { effectsOf, newId, times, YES } from '../run/support.ts'
import { startServer, useServer } from '../support/server.ts'
import { textOf } from '../support/wire.ts'
import { objectOf, tasksOf } from './support.ts'

describe('with its object aborted', () => {
  const server = useServer('tasks', { options: { limits: { taskCrashes: 2 } } })
  const { marks, marked } = effectsOf(server)
  const tasks = tasksOf(server)

  /** Aborts the object at each of these lists of side effects. */
  async function crashAt(args, moments) {
    const id = newId()
    const taskId = await tasks.start('stuck', { id, ...args })
    for (const effects of moments) {
      await marked(id, effects)
      await server.crash(await objectOf(server, taskId))
    }
    return { id, taskId }
  }

  test('on every run, a task fails after limits.taskCrashes', async () => {
    const { id, taskId } = await crashAt({ steps: 1, hangs: 100 }, [[1], [1, 1]])
    expect((await tasks.until(taskId, 'failed')).error.message).toContain('limits.taskCrashes')
    expect(await marks(id)).toEqual([1, 1])
  })

  test('more often than that, a task that makes progress still finishes', async () => {
    const moments = [[1], [1, 1, 2], [1, 1, 2, 2, 3]]
    const { id, taskId } = await crashAt({ steps: 3, hangs: 1 }, moments)
    await tasks.until(taskId, 'completed')
    expect(await marks(id)).toEqual([1, 1, 2, 2, 3, 3])
  })
})

test('a deploy fails the tasks of a tool that it removed, and the others go on', async () => {
  const server = await startServer('tasks')
  const tasks = tasksOf(server)
  const id = newId()
  const ended = await tasks.until(await tasks.start('ending', { id: 'ok' }), 'completed')
  const asking = await tasks.until(await tasks.start('asker'), 'input_required')
  const running = await tasks.start('watcher', { id: newId() })
  await effectsOf(server).release(id)
  const kept = await tasks.start('job', { id })
  await server.restart({ fixture: 'tasks-redeployed' })

  for (const [tool, taskId] of Object.entries({ asker: asking.taskId, watcher: running })) {
    expect((await tasks.until(taskId, 'failed')).error.message).toContain(`${tool} was removed`)
  }
  expect(await tasks.get(ended.taskId)).toEqual(ended)
  await tasks.until(kept, 'completed')
})

test('100 tasks, killed in a step, asleep and asking, all finish and repeat no finished step', async () => {
  const server = await startServer('tasks', { vars: { HOLD: 'step' } })
  const tasks = tasksOf(server)
  const effects = () => effectsOf(server).marks('all')
  const reach = (what, count) =>
    expect
      .poll(async () => (await effects()).filter((mark) => mark.endsWith(what)).length, {
        timeout: 90_000,
        interval: 250,
      })
      .toBe(count)
  const taskIds = await times(100, (n) => tasks.start('marathon', { id: `${n}` }))
  const allReach = async (wanted) => {
    const reached = []
    for (const taskId of taskIds) reached.push(await tasks.until(taskId, wanted))
    return reached
  }

  // Nothing asks after the tasks until they have gone on, so it is their alarms that wake them.
  await reach('long', 100)
  await server.restart({ vars: { HOLD: 'sleep' } })
  await reach('worked', 100)
  await allReach({ status: 'working', statusMessage: 'Sleeping' })
  await server.restart({ vars: {} })
  await reach('slept', 100)
  await allReach('input_required')
  await server.restart()
  await times(100, (n) => tasks.update(taskIds[n], { confirm: YES }))

  const ids = Object.keys(taskIds)
  expect((await allReach('completed')).map(textOf)).toEqual(ids)
  // The long step was cut off halfway, so it alone began twice.
  const steps = ['request', 'start', 'long', 'long', 'worked', 'slept', 'answered']
  const expected = ids.flatMap((id) => steps.map((step) => `${id} ${step}`))
  expect((await effects()).sort()).toEqual(expected.sort())
}, 300_000)
