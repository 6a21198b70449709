// Two whole bundles in one Worker. Requests always go to the older, as its streams outlive a
// deploy. Each hub runs the older until a test has moved it on.
import { exports } from 'cloudflare:workers'
import * as newer from './newer.js'
import * as older from './older.js'

const upgraded = new Set()

export const Hub = new Proxy(older.Hub, {
  construct: (_, [state, env]) =>
    new (upgraded.has(state.id.toString()) ? newer : older).Hub(state, env),
})

older.default.post('/upgrade/:id', (c) => c.json(upgraded.add(c.req.param('id')).size))

// The first release's side of the conversation, written out. Never change it to suit a new hub.
older.default.post('/first-release/:tenant', async (c) => {
  const root = exports.Hub.getByName(`["root","${c.req.param('tenant')}"]`)
  const interest = { topics: ['tools', 'uri:feed://a'], subject: '"ann"' }
  const said = {}
  said.seat = await root.join({ stream: 'one', quota: 'ann' })
  await root.publish([{ topic: 'tools', subject: '' }])

  const headers = { upgrade: 'websocket' }
  const { webSocket } = await root.fetch('https://object/?stream=one', { headers })
  webSocket.accept()
  const nextFrame = () =>
    new Promise((resolve) => {
      webSocket.addEventListener('message', ({ data }) => resolve(data), { once: true })
    })
  const answerTo = async (act) => (await Promise.all([nextFrame(), act()]))[0]
  said.subscribed = JSON.parse(await answerTo(() => webSocket.send(JSON.stringify(interest))))
  const seated = { ...interest, shard: 0, after: said.seat.place.cursor }
  said.joined = await root.join({ stream: 'one', quota: 'ann', seated })
  said.pong = await answerTo(() => webSocket.send('ping'))
  const change = { topic: 'uri:feed://a', subject: '"ann"' }
  said.frame = JSON.parse(await answerTo(() => root.publish([change])))
  said.place = await root.place()
  // This socket now falls silent without closing, as that of a Worker that has died.
  await new Promise((resolve) => webSocket.addEventListener('close', resolve))
  await root.leave('one')
  return c.json(said)
})

export const { Session, Steps, Store, Task } = older
export default older.default
