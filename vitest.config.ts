import { join } from 'node:path'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  resolve: {
    alias: [
      { find: /^edgemcp$/, replacement: join(import.meta.dirname, 'src/index.ts') },
      { find: 'edgemcp/testing', replacement: join(import.meta.dirname, 'src/testing/index.ts') },
    ],
  },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'runtime',
          include: ['test/**/*.test.ts'],
          exclude: ['test/fixtures/**'],
        },
      },
      { extends: true, test: { name: 'tools', include: ['tools/**/*.test.ts'] } },
    ],
    env: { WRANGLER_SEND_METRICS: 'false', CLOUDFLARE_CF_FETCH_ENABLED: 'false' },
    // These only end a test that hangs. No test measures time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
  },
})
