import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { onTestFinished } from 'vitest'

const executablePath =
  process.env.CHROMIUM ??
  ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync)

/** For `skipIf`. Under CI a missing browser is a failure instead. */
export const lacksBrowser = !executablePath && !process.env.CI

/** A page in real Chromium, for the current test. */
export async function openPage(options) {
  if (!executablePath) throw new Error('Install Chromium, or set CHROMIUM to its path.')
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic'],
  })
  onTestFinished(() => browser.close())
  return browser.newPage(options)
}
