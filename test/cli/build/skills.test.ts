import { expect, test } from 'vitest'
import { buildTools, expectFaults } from './project.ts'

const skill = (fields) => `---\n${fields}\n---\n\nDo it.\n`
const named = (name) => skill(`name: ${name}\ndescription: |\n  Two\n  lines, café.`)

test('Windows line ends and a byte order mark change nothing in Markdown', async () => {
  const saved = (change) =>
    buildTools({ 'a/SKILL.md': change(named('a')), 'a/more/guide.md': change('One\ntwo\n') })
  const windows = await saved((text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`)
  expect(windows).toEqual(await saved((text) => text))
  expect(JSON.parse(windows.skills[0].listing).frontmatter.description).toBe('Two\nlines, café.\n')
})

test('a faulty skill fails the build, with its file and the cause', () =>
  expectFaults(
    {
      'bare/SKILL.md': ['# Title\n', /must begin with front matter/],
      'open/SKILL.md': ['---\nname: open\ndescription: Open.\n', /between two --- lines/],
      'yaml/SKILL.md': [skill('name: yaml\ndescription: Use when: asked'), /not YAML.*line 3/],
      'list/SKILL.md': [skill('- name'), /must have a name and a description/],
      'name/SKILL.md': [named('My Skill'), /name must be .*lower-case/],
      'silent/SKILL.md': [skill('name: silent'), /description must be text/],
      'long/SKILL.md': [skill(`name: long\ndescription: ${'x'.repeat(1025)}`), /1 to 1024/],
      'latin/SKILL.md': [Buffer.from(named('latin'), 'latin1'), /not UTF-8/],
      'twin/SKILL.md': [named('first'), /also that of tools\/first\/SKILL\.md/],
      'many/SKILL.md': [named('many'), /512 files/],
      'case/skill.md': [named('case'), /exactly SKILL\.md/],
      'SKILL.md': [named('top'), /a folder inside tools\//],
    },
    {
      'first/SKILL.md': named('first'),
      ...Object.fromEntries(Array.from({ length: 512 }, (_, index) => [`many/${index}.txt`, ''])),
    },
  ))
