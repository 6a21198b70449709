import { defineConfig } from 'vitest/config'

// Each trial installs from the registry and takes minutes, so `npm test` leaves them out.
export default defineConfig({
  test: {
    include: ['test/trials/*.trial.ts'],
    env: { WRANGLER_SEND_METRICS: 'false', CLOUDFLARE_CF_FETCH_ENABLED: 'false' },
    fileParallelism: false,
    testTimeout: 1_500_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000, interval: 250 } },
  },
})
