import { expect, test } from 'vitest'
import { HELP } from '../../src/cli/help.ts'
import { edgemcp, newFolder } from './project.ts'

test('--help lists every command', async () => {
  const { status, stdout } = await edgemcp(['--help'])
  expect(status).toBe(0)
  for (const command of Object.keys(HELP)) expect(stdout).toMatch(new RegExp(`^  ${command} `, 'm'))
})

test("a command's --help gives its usage, and does nothing else", async () => {
  const { status, stdout } = await edgemcp(['deploy', '--help'], { cwd: newFolder() })
  expect({ status, stdout }).toEqual({ status: 0, stdout: `Usage: ${HELP.deploy}\n` })
})

test.for([
  [['serve'], 'There is no command "serve"'],
  [['build', '--fast'], "Unknown option '--fast'"],
  [['build', 'one', 'two'], 'Expected one folder'],
  [['inspect', '--url'], '--url needs an endpoint'],
])('%j is refused with its cause and no stack', async ([args, cause]) => {
  const { status, stdout, stderr } = await edgemcp(args, { cwd: newFolder() })
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' })
  expect(stderr).toContain(cause)
  expect(stderr).not.toContain('    at ')
})
