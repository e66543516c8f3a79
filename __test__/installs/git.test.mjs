import assert from 'node:assert/strict'

import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'

import { WASM_TARGET } from '../../scripts/build-wasm.mjs'
import { hasTarget } from '../../scripts/cargo.mjs'
import { root } from '../../scripts/project.mjs'
import { startWorker } from '../web/worker.mjs'
import { App } from './app.mjs'

test('an install from git builds the last commit, and runs', async (t) => {
  const app = new App('from-git')
  // The checkout's compiled dependencies save minutes, and turnkeep itself is compiled afresh.
  const env = { PATH: process.env.PATH, CARGO_TARGET_DIR: join(root, 'target') }
  app.run('npm', ['install', `git+${pathToFileURL(root)}`], env)
  app.tour()

  const skip = hasTarget(WASM_TARGET) && 'this Rust can build WebAssembly'
  await t.test('packed without WebAssembly, it says so when a Worker imports it', { skip }, async () => {
    app.write('worker.mjs', "export { TurnStreamDO } from 'turnkeep/turn-stream'\nexport default {}")
    let log = ''
    const handleRuntimeStdio = (_stdout, stderr) => stderr.on('data', (text) => (log += text))
    await assert.rejects(startWorker(join(app.path, 'worker.mjs'), { handleRuntimeStdio }))
    assert.match(log, /packed without its WebAssembly build/)
  })
})
