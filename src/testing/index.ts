export { accept, decline } from './answers.ts'
export { startServer } from './server.ts'
export type {
  Answer,
  CallOptions,
  CallResult,
  Listener,
  Notification,
  Question,
  TestCaller,
  TestClient,
  TestServer,
  TestServerOptions,
} from './types.ts'
