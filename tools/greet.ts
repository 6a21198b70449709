import { tool } from 'edgemcp'
import * as z from 'zod'

export default tool({
  description: 'Greet someone by name.',
  input: z.object({ name: z.string() }),
  run: ({ name }) => `Hello, ${name}!`,
})
