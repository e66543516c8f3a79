// Captures large files without end. Once under way it tells its parent thread, or exits if it has none.
import { writeSync } from 'node:fs'
import { parentPort } from 'node:worker_threads'

import { captureSandboxFiles } from 'turnkeep/snapshots'

import { memoryHandle } from './memory-handle.mjs'

const handle = memoryHandle({ a: new Uint8Array(8 << 20), b: new Uint8Array(8 << 20) })
const blobs = { head: async () => true }

setTimeout(() => {
  if (parentPort) return parentPort.postMessage('busy')
  writeSync(1, 'exiting\n')
  process.exit()
}, 20)
for (;;) await captureSandboxFiles(handle, { blobs }, undefined, { KEY: 'hunter2hunter2' })
