import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import { root } from '../../scripts/project.mjs'
import { openPage } from '../support/chromium.mjs'
import { scratchDirectory } from '../support/environment.mjs'

const PROMPT = 'Ship <b>version 2</b>'

test('the example chat streams, asks, snapshots, survives reloads and recovers', async (t) => {
  const data = scratchDirectory(t)
  const server = spawn(process.execPath, [join(root, 'examples/chat/server.mjs'), data], {
    env: { ...process.env, PORT: '0' },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  t.after(() => server.kill())
  const url = /http\S+/.exec(await once(server.stdout, 'data'))[0]
  const page = await openPage(t)
  const click = (name) => page.getByRole('button', { name }).click()
  async function send(text) {
    await page.getByLabel('Message').fill(text)
    await click('Send')
  }

  await page.goto(url)
  await send(PROMPT)
  await page.getByText('I will').waitFor()
  await page.reload()
  await send('Another')
  await page.getByText('A turn is already running.').waitFor()
  await click('staging')
  await page.getByText('Snapshot saved').waitFor()
  await page.reload()
  await page.getByText('Snapshot saved').waitFor()
  assert.deepEqual(await page.locator('main > *').allTextContents(), [
    PROMPT,
    'I will write a deployment plan for that. Reload the page whenever you like: the turn carries on. ',
    'Where should it go? staging',
    'The plan for staging is in plan.txt. ',
    'Snapshot saved. Changed: plan.txt. Redacted: DEPLOY_TOKEN.',
  ])

  await click('Lose the sandbox')
  await click('Replace it')
  await page.getByText('A new sandbox is ready. Restored: plan.txt.').waitFor()
  assert.match(readFileSync(join(data, 'workspace/plan.txt'), 'utf8'), /target: staging\ntoken: chat-example-token/)
  if (process.env.TURNKEEP_SCREENSHOT) await page.screenshot({ path: process.env.TURNKEEP_SCREENSHOT })

  const foreign = await fetch(`${url}/crash`, { method: 'POST', headers: { Origin: 'http://example.test' } })
  assert.equal(foreign.status, 403)
})
