import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { captureDirectory, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'
import { atPhase, bytesUnder, inProcess, keyOf, native, readTree, setUp, tick, writeTree } from './support.mjs'

const put = (blobs, text, key = keyOf(text)) => blobs.put(key, Buffer.from(text))
const EVERYTHING = { keep: [], graceMs: 0 }

test('removes what no kept snapshot needs, and gives the space back', native, async (t) => {
  const { dir, blobs, store, copy } = await setUp(t, { same: 'same', changing: randomBytes(200_000) })
  const old = await captureDirectory(dir, { blobs })
  writeTree(dir, { changing: 'small' })
  const current = await captureDirectory(dir, { blobs })
  const other = await openBlobStore(store)
  const before = readTree(store)

  const planned = await blobs.collectGarbage({ keep: [current], graceMs: 0, dryRun: true })
  assert.deepEqual(readTree(store), before)
  assert.deepEqual(await blobs.collectGarbage({ keep: [current], graceMs: 0 }), planned)
  assert.deepEqual([planned.removedBlobs, planned.keptBlobs, planned.removedBytes > 200_000], [1, 2, true])
  assert.ok(bytesUnder(store) < 2000)

  await assert.rejects(restoreDirectory(copy, old, { blobs: other }), { code: 'SANDBOX_SNAPSHOT_MISSING_BLOB' })
  await restoreDirectory(copy, current, { blobs: other })
  assert.deepEqual(readTree(copy), readTree(dir))
})

test('keeps named blobs, and artifacts unless every entry lists its own', native, async (t) => {
  const { blobs } = await setUp(t)
  const [listed, unlisted] = [keyOf('a', 'artifacts'), keyOf('b', 'artifacts')]
  await Promise.all([put(blobs, 'a', listed), put(blobs, 'b', unlisted), put(blobs, 'c', 'artifacts/run/c')])
  const present = () => Promise.all([listed, unlisted, 'artifacts/run/c'].map(async (key) => !!(await blobs.get(key))))
  const withArtifacts = { files: [], artifacts: [{ blobKey: listed }] }

  await blobs.collectGarbage({ keep: [withArtifacts, { files: [] }], graceMs: 0 })
  assert.deepEqual(await present(), [true, true, true])
  await blobs.collectGarbage({ keep: [withArtifacts, { files: [], artifacts: [] }], graceMs: 0 })
  assert.deepEqual(await present(), [true, false, true])
})

test('keeps what was written or reused within the grace period', native, async (t) => {
  const { dir, blobs, store } = await setUp(t, { cached: 'cached' })
  await tick()
  await captureDirectory(dir, { blobs })
  const texts = ['cached', 'asked about', 'put again', 'met in a new file', 'idle']
  await Promise.all(texts.slice(1).map((text) => put(blobs, text)))
  assert.equal((await blobs.collectGarbage({ keep: [] })).removedBlobs, 0)

  await sleep(600)
  const reusedAt = Date.now()
  writeTree(dir, { new: 'met in a new file' })
  await Promise.all([captureDirectory(dir, { blobs }), blobs.head(keyOf('asked about')), put(blobs, 'put again')])
  const other = await openBlobStore(store)
  for (let round = 0; round < 2; round++) await other.collectGarbage({ keep: [], graceMs: Date.now() - reusedAt + 300 })
  const present = await Promise.all(texts.map(async (text) => !!(await blobs.get(keyOf(text)))))
  assert.deepEqual(present, [true, true, true, true, false])
})

test('spares a capture that is running in this process', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { old: 'old' })
  await captureDirectory(dir, { blobs })
  for (const through of [blobs, { ...blobs }]) {
    writeTree(dir, { new: randomBytes(8) })
    let collecting
    const onProgress = atPhase('store', () => (collecting = blobs.collectGarbage(EVERYTHING)))
    const snapshot = await captureDirectory(dir, { blobs: through, onProgress })
    await collecting
    await restoreDirectory(copy, snapshot, { blobs })
    assert.deepEqual(readTree(copy), readTree(dir))
  }
})

/** Stops at the end of its `store` phase, with old blobs reused and new ones unpublished, until stdin ends. */
async function pausingCapture({ openBlobStore: open, captureDirectory: capture }, { dir, store }) {
  const { readFileSync, writeSync } = await import('node:fs')
  const onProgress = ({ phase, files }) => {
    if (phase !== 'store' || files === 0) return
    writeSync(1, 'paused\n')
    readFileSync(0)
  }
  return capture(dir, { blobs: await open(store), onProgress })
}

test('spares a capture in another process, without waiting for it, until that process dies', native, async (t) => {
  const { dir, blobs, store, copy } = await setUp(t, { old: 'old' })
  await tick()
  await captureDirectory(dir, { blobs })
  await put(blobs, 'garbage')
  writeTree(dir, { new: randomBytes(400_000) })

  const running = inProcess(pausingCapture, { dir, store })
  await running.firstOutput
  assert.equal((await blobs.collectGarbage(EVERYTHING)).removedBlobs, 1)
  running.child.stdin.end()
  await restoreDirectory(copy, (await running.ended).result, { blobs })
  assert.deepEqual(readTree(copy), readTree(dir))

  writeTree(dir, { new: randomBytes(400_000) })
  const doomed = inProcess(pausingCapture, { dir, store })
  await doomed.firstOutput
  doomed.child.kill('SIGKILL')
  await doomed.ended
  assert.equal((await blobs.collectGarbage(EVERYTHING)).keptBlobs, 0)
  assert.deepEqual([fs.readdirSync(join(store, 'packs')), fs.readdirSync(join(store, 'claims'))], [[], []])
})

test('kept blobs stay readable while collections move them', native, async (t) => {
  const tree = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`f${index}`, `content ${index}`]))
  const { dir, blobs, store, copy } = await setUp(t, tree)
  const snapshot = await captureDirectory(dir, { blobs })
  const churn = async (name) => {
    const own = await openBlobStore(store)
    for (let round = 0; round < 25; round++) {
      await put(own, `${name} ${round}`)
      await own.collectGarbage({ keep: [snapshot], graceMs: 0 })
    }
  }
  const restore = async () => {
    for (let round = 0; round < 25; round++) {
      fs.rmSync(copy, { recursive: true, force: true })
      await restoreDirectory(copy, snapshot, { blobs })
      assert.deepEqual((await blobs.verify()).corrupt, [])
    }
  }
  await Promise.all([churn('a'), churn('b'), restore()])
  assert.deepEqual(readTree(copy), tree)
})

test('removes nothing if its options are not as declared', native, async (t) => {
  const { dir, blobs } = await setUp(t, { a: 'a' })
  const snapshot = await captureDirectory(dir, { blobs })
  const sparse = Object.assign([], { length: 1 })
  for (const keep of [undefined, snapshot, snapshot.files, [null], [{ files: ['a'] }], [{ files: sparse }]])
    await assert.rejects(blobs.collectGarbage({ keep, graceMs: 0 }), TypeError)
  await assert.rejects(blobs.collectGarbage({ ...EVERYTHING, dryRun: 'yes' }), TypeError)
  for (const graceMs of [-1, NaN]) await assert.rejects(blobs.collectGarbage({ keep: [], graceMs }), RangeError)
  assert.equal((await blobs.collectGarbage({ keep: [], graceMs: Infinity })).keptBlobs, 1)
})
