import { execFileSync } from 'node:child_process'

import { importPeer } from '../peers/index.mjs'

/** A page in headless Chromium, from CHROMIUM or PATH. An error that the page does not catch fails the test. */
export async function openPage(t) {
  const { chromium } = await importPeer('playwright-core')
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim()
  const browser = await chromium.launch({ executablePath, args: ['--disable-quic'] })
  const page = await browser.newPage({ viewport: { width: 760, height: 620 } })
  const errors = []
  page.on('pageerror', (error) => errors.push(error))
  t.after(async () => {
    await browser.close()
    if (errors.length > 0) throw errors[0]
  })
  return page
}
