import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { captureDirectory, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'
import { skipOnWasm } from '../support/environment.mjs'
import { ENTRY_POINT, MIB, atPhase, inProcess, keyOf, linux, memoryStore, native, posix } from './support.mjs'
import { readTree, setUp, snapshotError, writeTree } from './support.mjs'

const manyFiles = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`d${index % 3}/f${index}`, `${index}`]))

test('says that it needs a disk', { skip: !skipOnWasm && 'only WebAssembly has none' }, async () => {
  const options = { blobs: memoryStore() }
  for (const call of [
    openBlobStore('.'),
    captureDirectory('.', options),
    restoreDirectory('.', { files: [] }, options),
  ])
    await assert.rejects(call, /needs a disk/)
})

test('an argument of the wrong type is a TypeError that names it', native, async (t) => {
  const { dir, blobs } = await setUp(t, { a: 'a' })
  const capture = (options) => captureDirectory(dir, { blobs, ...options })
  const restore = (options) => restoreDirectory(dir, { files: [] }, { blobs, ...options })
  const shared = {
    blobs: [undefined, {}],
    secrets: ['a', new Map()],
    policy: [null, { exclude: 1 }],
    cacheDir: [1, ''],
  }
  const own = [
    [capture, { ignore: ['dist', [1]], gitignore: ['yes'] }],
    [restore, { dryRun: ['yes', null] }],
  ]
  for (const [job, faults] of own)
    for (const [name, values] of Object.entries({ ...shared, signal: [{}], onProgress: [1], ...faults }))
      for (const value of values)
        await assert.rejects(job({ [name]: value }), { name: 'TypeError', message: RegExp(name) })
  for (const path of [undefined, '', 'a\0b', '\ud83d'])
    await assert.rejects(restoreDirectory(path, { files: [] }, { blobs }), { name: 'TypeError', message: /dir/ })
  for (const call of [
    () => captureDirectory(dir),
    () => restoreDirectory(dir, null, { blobs }),
    () => restoreDirectory(dir, {}, { blobs }),
  ])
    await assert.rejects(call(), TypeError)
  assert.deepEqual(readTree(dir), { a: 'a' })
})

test('takes proxies and frozen objects, and passes on what a getter throws', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { a: 'secret' })
  const guarded = (value) => new Proxy(Object.freeze(value), {})
  const options = guarded({ blobs: guarded({ ...blobs }), secrets: guarded({ S: 'secret' }), ignore: guarded(['x']) })
  const { files, redacted } = await captureDirectory(dir, options)
  const snapshot = guarded({ files: guarded(files.map(guarded)), redacted: guarded(redacted.map(guarded)) })
  await restoreDirectory(copy, snapshot, options)
  assert.deepEqual(readTree(copy), { a: 'secret' })

  const error = new Error('getter')
  const get = () => {
    throw error
  }
  const trapped = (object, name) => Object.defineProperty({ ...object }, name, { get, enumerable: true })
  for (const call of [
    () => captureDirectory(dir, trapped({ blobs }, 'secrets')),
    () => restoreDirectory(copy, { files: [trapped(files[0], 'size')] }, { blobs }),
    () => restoreDirectory(copy, { files, redacted: [trapped(redacted[0], 'form')] }, { blobs }),
    () => blobs.collectGarbage({ keep: [{ files: [trapped(files[0], 'blobKey')] }] }),
  ])
    await assert.rejects(call(), (thrown) => thrown === error)
})

test('a callback may call back in, and may close the store', native, async (t) => {
  const { dir, blobs, store, copy } = await setUp(t, manyFiles(20))
  let inner
  const onProgress = atPhase('store', () => (inner = [captureDirectory(dir, { blobs }), blobs.verify(), blobs.close()]))
  const snapshot = await captureDirectory(dir, { blobs, onProgress })
  assert.deepEqual((await Promise.all(inner))[0], snapshot)
  await assert.rejects(captureDirectory(dir, { blobs }), { code: 'TURNKEEP_STORE_CLOSED' })
  await restoreDirectory(copy, snapshot, { blobs: await openBlobStore(store) })
  assert.deepEqual(readTree(copy), readTree(dir))
})

test('lists that are longer than a page cross whole, and in order', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { ...manyFiles(2100), secrets: 'pw '.repeat(5000) })
  const snapshot = await captureDirectory(dir, { blobs, secrets: { PW: 'pw' }, policy: { include: () => true } })
  const { written, unfilled } = await restoreDirectory(copy, snapshot, { blobs, policy: { include: () => true } })
  assert.deepEqual(written, Object.keys(readTree(dir)).toSorted())
  assert.deepEqual(
    unfilled.map((range) => range.offset),
    Array.from({ length: 5000 }, (_, index) => 3 * index),
  )
  assert.equal((await blobs.collectGarbage({ keep: [snapshot], graceMs: 0 })).removedBlobs, 0)
})

test('a tree deeper than the system allows a path to be goes round, up to the limit', linux, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { a: 'a' })
  const [entry] = (await captureDirectory(dir, { blobs })).files
  const files = [{ ...entry, path: `${'level/'.repeat(2047)}a` }]
  try {
    await restoreDirectory(copy, { files }, { blobs })
    assert.deepEqual((await captureDirectory(copy, { blobs })).files, files)
    writeTree(copy, { top: {} })
    fs.renameSync(join(copy, 'level'), join(copy, 'top/level'))
    await assert.rejects(captureDirectory(copy, { blobs }), snapshotError('INVALID_PATH', /2048 levels/))
    fs.renameSync(join(copy, 'top/level'), join(copy, 'level'))
  } finally {
    await restoreDirectory(copy, { files: [] }, { blobs })
  }
  assert.deepEqual(readTree(copy), {})
})

test('refuses at once a file that would have to be in memory whole, and is too large', posix, async (t) => {
  const { dir, blobs } = await setUp(t, { huge: '' })
  fs.truncateSync(join(dir, 'huge'), 2048 * MIB + 1)
  for (const options of [{ blobs: memoryStore() }, { blobs, policy: { redact: ({ bytes }) => bytes } }])
    await assert.rejects(captureDirectory(dir, options), { name: 'RangeError', message: /'huge' is over the limit/ })
})

test('refuses a secret that appears more than a million times', native, async (t) => {
  const { dir, blobs } = await setUp(t, { dense: 'a '.repeat(3 * MIB) })
  await assert.rejects(captureDirectory(dir, { blobs, secrets: { A: 'a' } }), {
    name: 'RangeError',
    message: /'dense'/,
  })
})

test('a worker may be terminated in the middle of a job', native, async (t) => {
  const { dir, blobs, store } = await setUp(t, { ...manyFiles(200), large: randomBytes(4 * MIB) })
  const source = `
    const { parentPort, workerData: { entry, dir, store, mode } } = require('node:worker_threads')
    import(entry).then(async ({ captureDirectory, openBlobStore }) => {
      const blobs = await openBlobStore(store)
      const extra = [{}, { policy: { redact: ({ bytes }) => bytes } }, { blobs: { ...blobs } }][mode % 3]
      parentPort.postMessage('started')
      for (let round = 0; round < 1000; round++) await captureDirectory(dir, { blobs, ...extra })
    })`
  for (let mode = 0; mode < 6; mode++) {
    const worker = new Worker(source, { eval: true, workerData: { entry: ENTRY_POINT, dir, store, mode } })
    await once(worker, 'message')
    await sleep(2 * mode)
    await worker.terminate()
  }
  assert.equal((await blobs.verify()).ok, true)
  // The workers' threads notice on their own, and then let go of the store.
  const claims = () => fs.readdirSync(join(store, 'claims'))
  for (let waited = 0; waited < 1000 && claims().length > 0; waited++) await sleep(20)
  assert.deepEqual(claims(), [])
})

test('the process may exit in the middle of a job, and an idle store does not keep it alive', native, async (t) => {
  const { dir, store } = await setUp(t, manyFiles(200))
  const run = async (turnkeep, input) => {
    globalThis.blobs = await turnkeep.openBlobStore(input.store)
    const onProgress = ({ phase }) => input.exits && phase === 'store' && setImmediate(() => process.exit(7))
    await turnkeep.captureDirectory(input.dir, { blobs: globalThis.blobs, onProgress })
  }
  assert.equal((await inProcess(run, { dir, store, exits: true }).ended).status, 7)
  assert.deepEqual(await inProcess(run, { dir, store, exits: false }).ended, { status: 0 })
})

test('many calls leave no descriptor open, and no memory taken', linux, async (t) => {
  const { dir, store } = await setUp(t, { a: 'a', large: Buffer.alloc(2 * MIB, 'large') })
  const repeat = async (turnkeep, input) => {
    const { readdirSync, rmSync } = await import('node:fs')
    // Not through NODE_OPTIONS, which a wrapper around node may replace.
    const { setFlagsFromString } = await import('node:v8')
    setFlagsFromString('--expose-gc')
    const gc = (await import('node:vm')).runInNewContext('gc')
    const blobs = await turnkeep.openBlobStore(input.store)
    const measure = async () => {
      for (let round = 0; round < 40; round++) {
        const snapshot = await turnkeep.captureDirectory(input.dir, { blobs })
        rmSync(`${input.dir}/large`)
        await turnkeep.restoreDirectory(input.dir, snapshot, { blobs })
        await Promise.all(Array.from({ length: 1000 }, () => blobs.head(input.key)))
      }
      gc()
      return { descriptors: readdirSync('/proc/self/fd').length, ...process.memoryUsage() }
    }
    const [first, second] = [await measure(), await measure()]
    return Object.fromEntries(Object.keys(first).map((name) => [name, second[name] - first[name]]))
  }
  const { result, error } = await inProcess(repeat, { dir, store, key: keyOf('a') }).ended
  assert.ifError(error)
  assert.equal(result.descriptors, 0)
  assert.ok(result.heapUsed < MIB, `the heap grew by ${result.heapUsed}`)
  // One copy of the large file left behind in each round would be 80 MiB, far more than an emulator adds.
  assert.ok(result.rss < 56 * MIB, `resident memory grew by ${result.rss}`)
})
