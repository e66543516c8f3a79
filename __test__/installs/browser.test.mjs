import assert from 'node:assert/strict'
import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { before, test } from 'node:test'

import { startWorker } from '../web/worker.mjs'
import { openPage } from '../support/chromium.mjs'
import { App, pack } from './app.mjs'
import { toolPackage } from './tools/index.mjs'

const vite = await import(join(toolPackage('vite'), 'dist/node/index.js'))

const EXERCISE = `import * as turnkeep from 'turnkeep'
  import { questionInteractionContentSignature } from 'turnkeep/interactions'
  import { memoryHandle } from './memory-handle.mjs'

  export async function exercise() {
    const signature = questionInteractionContentSignature({ kind: 'question', title: ' Half \\ud83d ', fields: [] })
    const handle = memoryHandle(new Map([['/workspace/a.txt', new TextEncoder().encode('key=hunter2'.repeat(9999))]]))
    const blobs = { head: async () => null, put: async () => {} }
    const { files } = await turnkeep.captureSandboxFiles(handle, { blobs }, undefined, { key: 'hunter2' })
    const { namespace } = turnkeep.createMemoryTurnStreamHarness()
    const lock = { workspaceId: 'w', threadId: 't', scope: 'thread', executionId: 'e' }
    const attempts = await Promise.all([1, 2].map(() => turnkeep.acquireDurableTurnLock(namespace, lock)))
    return JSON.stringify({ signature, files, won: attempts.map((attempt) => attempt.acquired) })
  }`

let app, onNode
before(() => {
  app = new App('in-browser')
  app.run('npm', ['install', ...pack('browser-tarballs')])
  copyFileSync(new URL('../web/workers/memory-handle.mjs', import.meta.url), join(app.path, 'memory-handle.mjs'))
  app.write('exercise.mjs', EXERCISE)
  app.write(
    'page.mjs',
    "import { exercise } from './exercise.mjs'\ndocument.querySelector('pre').textContent = await exercise()",
  )
  app.write('index.html', '<!doctype html><pre></pre><script type="module" src="./page.mjs"></script>')
  onNode = app
    .run(process.execPath, ['-e', "import('./exercise.mjs').then((m) => m.exercise()).then(console.log)"])
    .trim()
})

async function assertPageAgreesWithNode(t, server) {
  t.after(() => server.close())
  const page = await openPage(t)
  await page.goto(server.resolvedUrls.local[0])
  assert.equal(await page.locator('pre:not(:empty)').textContent(), onNode)
}

const loopback = { host: '127.0.0.1', port: 0 }

test('a Vite build gives in Chromium what the addon gives in Node', async (t) => {
  await vite.build({ root: app.path, logLevel: 'error' })
  const headers = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" }
  await assertPageAgreesWithNode(t, await vite.preview({ root: app.path, preview: { ...loopback, headers } }))
})

test("so does Vite's development server", async (t) => {
  const server = await vite.createServer({ root: app.path, logLevel: 'error', server: loopback })
  await assertPageAgreesWithNode(t, await server.listen())
})

test('and so does a Worker, with no AWS SDK installed', async (t) => {
  app.write(
    'worker.mjs',
    "import { exercise } from './exercise.mjs'\nexport default { fetch: async () => new Response(await exercise()) }",
  )
  const worker = await startWorker(join(app.path, 'worker.mjs'))
  t.after(() => worker.dispose())
  assert.equal(await (await worker.dispatchFetch('http://app/')).text(), onNode)
})
