import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { runInNewContext } from 'node:vm'
import { Worker } from 'node:worker_threads'

import { captureSandboxArtifacts, captureSandboxFiles, restoreSandboxFiles } from 'turnkeep/snapshots'

import { memoryHandle } from './support/memory-handle.mjs'
import { refusal } from './support/refusal.mjs'
import { keyOf, memoryStore, storedEntry } from './support/stores.mjs'

const capture = (handle, policy, secrets) => captureSandboxFiles(handle, { blobs: memoryStore() }, policy, secrets)
const restore = (files) => restoreSandboxFiles(memoryHandle(), { blobs: memoryStore() }, { files })
const reading = (content) => ({ fs: { ...memoryHandle({ a: '' }).fs, readBytes: async () => content } })
const busyScript = new URL('support/busy.mjs', import.meta.url)

test('an argument of the wrong type rejects with a TypeError', async () => {
  const [handle, bundle] = [memoryHandle({ a: '' }), { blobs: memoryStore() }]
  for (const bad of [null, 7, 'text', Symbol('bad'), 10n]) {
    const calls = [
      captureSandboxFiles(bad, bundle),
      captureSandboxFiles(handle, bad),
      captureSandboxFiles(handle, bundle, bad),
      captureSandboxFiles(handle, bundle, undefined, bad),
      capture(reading(bad)),
      restoreSandboxFiles(handle, bundle, bad),
      restore(bad),
      restore([bad]),
      captureSandboxArtifacts({ ...bundle, artifacts: { listForThread: bad } }, 't'),
    ]
    await Promise.all(calls.map((call) => assert.rejects(call, TypeError)))
  }
  await assert.rejects(captureSandboxFiles(handle, { ...bundle, workspaceRoot: 7 }), TypeError)
})

test("a getter's error is passed on, and frozen objects and proxies work", async () => {
  const error = new Error('getter')
  const throwing = (name, rest) =>
    Object.defineProperty({ ...rest }, name, { enumerable: true, get: () => assert.fail(error) })
  const { fs } = memoryHandle({ a: '' })
  const calls = [
    capture(throwing('fs')),
    capture({ fs }, throwing('include')),
    capture({ fs }, undefined, throwing('KEY')),
    capture({ fs: { ...fs, list: async () => [throwing('name')] } }),
    capture({ fs: { ...fs, lstat: async () => throwing('mode', { type: 'dir' }) } }),
    restore([throwing('size', { path: 'a' })]),
  ]
  await Promise.all(calls.map((call) => assert.rejects(call, (thrown) => thrown === error)))

  const sealed = (value) => new Proxy(Object.freeze(value), {})
  const [target, blobs] = [memoryHandle(), memoryStore()]
  const files = sealed([sealed(storedEntry(blobs, 'a', '1'))])
  await restoreSandboxFiles(sealed(target), sealed({ blobs }), sealed({ files }), sealed({}))
  assert.deepEqual(target.tree(), { a: '1' })
})

test('takes shared, offset and foreign bytes, and refuses detached ones', async () => {
  for (const size of [3, 200_000]) {
    const sources = [
      new Uint8Array(new SharedArrayBuffer(size)),
      new Uint8Array(size + 9).subarray(9),
      runInNewContext(`new Uint8Array(${size})`),
    ]
    for (const source of sources) {
      const { files } = await capture(reading(source.fill(97)), undefined, { KEY: 'zzz' })
      assert.equal(files[0].blobKey, keyOf('a'.repeat(size)))
      const blobs = { get: async () => ({ arrayBuffer: async () => source.buffer.slice(source.byteOffset) }) }
      const target = memoryHandle()
      await restoreSandboxFiles(target, { blobs }, { files })
      assert.equal(target.tree().a, 'a'.repeat(size))
    }
  }
  const detached = new Uint8Array(3)
  structuredClone(detached, { transfer: [detached.buffer] })
  await assert.rejects(capture(reading(detached)), TypeError)
  await assert.rejects(
    capture(reading(new Uint8Array(1)), { include: () => runInNewContext('Promise.resolve(true)') }),
    TypeError,
  )
  await assert.rejects(capture(reading(new Uint8Array(1)), undefined, runInNewContext('new Map()')), TypeError)
})

test('a buffer that is detached while it is being read is an error, not a file of zeros', async () => {
  const content = new Uint8Array(8 << 20)
  const readBytes = async () => {
    // After the first piece has been taken, and long before the last.
    void (async () => {
      for (let tick = 0; tick < 8; tick++) await undefined
      structuredClone(content, { transfer: [content.buffer] })
    })()
    return content
  }
  await assert.rejects(capture({ fs: { ...memoryHandle({ a: '' }).fs, readBytes } }), TypeError)
})

test('a callback may start another capture', async () => {
  const inner = []
  const include = () => inner.push(capture(memoryHandle({ b: '' })))
  assert.equal((await capture(memoryHandle({ a: '' }), { include })).files[0].path, 'a')
  assert.equal((await inner[0]).files[0].path, 'b')
})

test('a handle that lists directories without end is refused', async () => {
  for (const names of [['a'], ['a', 'b', 'c'], ['n'.repeat(255)]]) {
    const list = async (path) => names.map((name) => ({ name, path: `${path}/${name}`, type: 'dir' }))
    const endless = { fs: { list, lstat: async () => ({ type: 'dir', mode: 0o755 }) } }
    const overLimit = { code: /^SANDBOX_SNAPSHOT_INVALID_/, message: /over the limit of/ }
    await assert.rejects(capture(endless), overLimit)
    await assert.rejects(restoreSandboxFiles(endless, { blobs: memoryStore() }, { files: [] }), overLimit)
  }
})

test('a manifest or a set of secrets past its limit is refused', async () => {
  const tooLong = refusal('INVALID_PATH', /^Snapshot path '.{60}…' is over the limit of 32768 bytes or 2048 levels$/)
  await assert.rejects(restore([{ path: 'a'.repeat(32_769), kind: 'dir' }]), tooLong)
  await assert.rejects(restore([{ path: `${'a/'.repeat(2048)}a`, kind: 'dir' }]), tooLong)
  await assert.rejects(
    restore(Object.assign([], { length: 2_000_001 })),
    refusal('INVALID_PATH', /over the limit of 2000000 entries/),
  )
  for (const secrets of [{ A: 'a'.repeat(2 ** 21 + 1) }, { ...Array.from({ length: 10_001 }, () => 'a') }])
    await assert.rejects(capture(memoryHandle(), undefined, secrets), {
      name: 'RangeError',
      message: /over the limit of 10000 values/,
    })
})

test("a job holds the store's blobs against collection, whether it succeeds or fails", async () => {
  const events = []
  const hold = async () => (events.push('hold'), () => events.push('release'))
  const blobs = {
    [Symbol.for('turnkeep.holdBlobs')]: hold,
    head: async () => events.push('head'),
    get: async () => void events.push('get'),
  }
  const snapshot = await captureSandboxFiles(memoryHandle({ a: '' }), { blobs })
  await assert.rejects(restoreSandboxFiles(memoryHandle(), { blobs }, snapshot), refusal('MISSING_BLOB', /^Missing/))
  assert.deepEqual(events, ['hold', 'head', 'release', 'hold', 'get', 'release'])
})

test('a worker can be terminated, and the process can exit, during native work', async () => {
  for (let round = 0; round < 3; round++) {
    const worker = new Worker(busyScript)
    await once(worker, 'message')
    assert.equal(await worker.terminate(), 1)
  }
  const { stdout } = await promisify(execFile)(process.execPath, [fileURLToPath(busyScript)])
  assert.equal(stdout, 'exiting\n')
})
