import { expect, test } from 'vitest'
import { bundleFixture } from '../support/bundle.ts'

test('a tool that hosts could not take fails the build, by its file', async () => {
  const { message } = await bundleFixture('arguments-faulty').catch((error) => error)
  expect(message).toMatch(/dated\.ts: .*"when".*z\.iso\.datetime/)
  expect(message).toMatch(/with\.dot\.ts: .*name/)
  expect(message).toMatch(/hosts_allow_it\.ts: .*64/)
})
