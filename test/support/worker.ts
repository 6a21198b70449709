// The entry of every fixture that has none of its own.
import { probed } from './probe.ts'

const server = probed()

export const { Hub, Session, Steps, Store, Task } = server.objects
export default server.app
