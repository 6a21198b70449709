// Runs in the host's frame, not on the server. The build bundles it into board.html.
import type { CallToolResult } from '@modelcontextprotocol/client'
import { callTool, connect } from './_host.view.ts'

// board.html has one of each.
const input = document.querySelector('input') as HTMLInputElement
const button = document.querySelector('button') as HTMLButtonElement
const message = document.querySelector('p') as HTMLElement
const list = document.querySelector('ul') as HTMLElement

function show(notes: { text: string }[]): void {
  for (const { text } of notes) {
    // Never innerHTML: a note is anyone's text.
    list.appendChild(document.createElement('li')).textContent = text
  }
  const count = list.children.length
  message.textContent = count === 1 ? '1 note' : `${count} notes`
}

const textOf = ({ content }: CallToolResult): string =>
  content.map((block) => (block.type === 'text' ? block.text : '')).join(' ')

async function add(): Promise<void> {
  if (button.disabled || !input.value.trim()) return
  button.disabled = true
  try {
    const result = await callTool('notes_add', { text: input.value })
    if (result.isError) throw new Error(textOf(result))
    show([result.structuredContent as { text: string }]) // The server checked it against `output`.
    input.value = ''
  } catch (error) {
    message.textContent = `The note was not saved. ${Object(error).message}`
  } finally {
    button.disabled = false
  }
}

button.onclick = add
input.onkeydown = ({ key, isComposing }) => {
  if (key === 'Enter' && !isComposing) add()
}

await connect(
  (result) => {
    list.replaceChildren()
    if (result.isError) message.textContent = textOf(result)
    else show((result.structuredContent as { notes: { text: string }[] }).notes) // As above.
  },
  () => {
    message.textContent = 'The search was cancelled.'
  },
)
