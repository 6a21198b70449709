import { createServer } from 'edgemcp'
import modules from '../.edgemcp/modules.js'

const server = createServer({ name: 'edgemcp', version: '0.1.0', modules })

export const { Hub, Session, Steps, Store, Task } = server.objects

// A Hono app. Add routes of your own: server.app.get('/health', (c) => c.text('ok'))
export default server.app
