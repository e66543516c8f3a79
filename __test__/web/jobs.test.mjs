import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { after, before, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'

import * as turnkeep from 'turnkeep'

import { startSidecar } from '../../examples/sidecar.mjs'
import { WASM_PATH } from '../../scripts/build-wasm.mjs'
import { startWorker } from './worker.mjs'

let worker, sidecar
before(async () => {
  sidecar = await startSidecar()
  const options = { r2Buckets: ['BLOBS'], bindings: { SIDECAR: sidecar.url } }
  worker = await startWorker(fileURLToPath(new URL('workers/jobs.mjs', import.meta.url)), options)
})
after(() => Promise.all([worker?.dispose(), sidecar.close()]))

const post = async (job, body) =>
  (await worker.dispatchFetch(`http://app/${job}`, { method: 'POST', body: JSON.stringify(body) })).json()

test('a Worker gets every name that Node gets', async () => {
  assert.deepEqual((await post('names')).sort(), Object.keys(turnkeep))
})

test('a snapshot goes into R2 without its secret, and comes back', async () => {
  const token = 'token-0123456789abcdef'
  const large = 'line of text\n'.repeat(300_000)
  const texts = { 'src/config.txt': `key=${token}`, 'large.txt': large + token, '.env': token }
  const { snapshot, restored } = await post('snapshot', { texts, secrets: { token } })

  const zeros = '\0'.repeat(token.length)
  assert.deepEqual(restored, { '/workspace/large.txt': large + zeros, '/workspace/src/config.txt': `key=${zeros}` })
  const bucket = await worker.getR2Bucket('BLOBS')
  for (const { blobKey } of snapshot.files) {
    const stored = Buffer.from(await (await bucket.get(blobKey)).arrayBuffer())
    assert.equal(blobKey, `sandbox-files/sha256/${createHash('sha256').update(stored).digest('hex')}`)
  }
})

test('the answer route answers a question and its duplicate', async () => {
  const [first, duplicate] = [sidecar.ask('thread', 'Deploy?', ['yes']), sidecar.ask('thread', 'Deploy?', ['yes'])]
  const data = { choice: ['yes'] }
  assert.deepEqual(await post('answer', { id: first.request.id, outcome: 'accepted', data }), { ok: true })
  assert.deepEqual([(await first.answer).data, (await duplicate.answer).data], [data, data])
})

test('what needs a disk or a database says so', async () => {
  const refused = (await post('refusals')).map((message) => /^(\w+) needs a disk or a database/.exec(message)?.[1])
  assert.deepEqual(refused, ['openBlobStore', 'captureDirectory', 'restoreDirectory', 'openTurnHost'])
})

test('the WebAssembly build is at most 300 KB gzipped', () => {
  const size = gzipSync(readFileSync(WASM_PATH)).length
  assert.ok(size <= 300_000, `${size} bytes`)
})
