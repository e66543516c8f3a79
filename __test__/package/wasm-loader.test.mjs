import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { test } from 'node:test'

const skip = process.env.TURNKEEP_WASM !== '1' && 'needs the WebAssembly build'

/** Runs a function's source as CommonJS in a new process, and gives what it returned. */
function runAlone(job, ...flags) {
  const options = { cwd: new URL('.', import.meta.url), encoding: 'utf8' }
  return JSON.parse(execFileSync(process.execPath, [...flags, '--print', `JSON.stringify((${job})())`], options))
}

test('the core outlives calls that the caller’s stack had no room for', { skip }, () => {
  function overflowOften() {
    const { isWorkspaceSandboxSnapshotRestoreError: isRestoreError } = require('turnkeep/recovery')
    const { questionInteractionContentSignature: sign } = require('turnkeep/interactions')
    const call = () => [isRestoreError({ message: 'restore' }), sign({ kind: 'question', title: 'A', fields: [[[]]] })]
    function descend() {
      try {
        return descend()
      } catch {
        return call()
      }
    }
    const before = call()
    for (let round = 0; round < 400; round++) descend()
    return [before, call()]
  }
  const [before, after] = runAlone(overflowOften, '--stack-size=100')
  assert.deepEqual(after, before)
})

test('a second copy of the loader shares the first one’s core', { skip }, () => {
  function loadTwice() {
    const first = require('turnkeep/recovery')
    for (const path of Object.keys(require.cache)) if (!path.endsWith('wasm.js')) delete require.cache[path]
    return [first, require('turnkeep/recovery')].map((copy) =>
      copy.isWorkspaceSandboxRecoveryAction('deletion_declined'),
    )
  }
  assert.deepEqual(runAlone(loadTwice), [true, true])
})
