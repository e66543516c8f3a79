import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import { captureSandboxFiles, restoreSandboxFiles } from 'turnkeep/snapshots'

import { scratchDirectory, skipOnWindows } from '../support/environment.mjs'
import { diskHandle, plant, survey } from './support/disk-handle.mjs'
import { memoryHandle } from './support/memory-handle.mjs'
import { refusal } from './support/refusal.mjs'
import { bytesOf, intercept, keyOf, logged, memoryStore, storedEntry } from './support/stores.mjs'

test('makes a directory match a snapshot, around what is excluded', async (t) => {
  const blobs = memoryStore()
  const source = plant(scratchDirectory(t), {
    'was-dir': randomBytes(300_000),
    'was-file/a': '1',
    'empty/': '',
    'é 日本': '',
  })
  const target = plant(scratchDirectory(t), {
    'was-dir/x/y': '',
    'was-file': '',
    'old/.env': 'kept',
    'old/x': '',
    'empty/x': '',
  })
  await restoreSandboxFiles(diskHandle(target), { blobs }, await captureSandboxFiles(diskHandle(source), { blobs }))
  assert.deepEqual(survey(target), { ...survey(source), 'old/.env': 'kept' })
})

test('writes plain Uint8Arrays, and skips files that are already right', async () => {
  const memory = memoryHandle({ same: 'abc', edited: 'abd' })
  const { handle, blobs, changes } = logged(memory, memoryStore())
  await restoreSandboxFiles(
    handle,
    { blobs },
    { files: ['same', 'edited'].map((path) => storedEntry(blobs, path, 'abc')) },
  )
  assert.deepEqual(changes(), ['write /workspace/edited'])
  assert.deepEqual(await memory.fs.readBytes('/workspace/edited'), bytesOf('abc'))
})

test('replaces a file that it cannot read', async () => {
  const memory = memoryHandle({ a: 'old' })
  const blobs = memoryStore()
  await restoreSandboxFiles(
    { fs: { ...memory.fs, readBytes: undefined } },
    { blobs },
    { files: [storedEntry(blobs, 'a', 'new')] },
  )
  assert.deepEqual(memory.tree(), { a: 'new' })
})

test('writes a private file in place, so that it stays private', async () => {
  const { handle, blobs, changes } = logged(
    memoryHandle({ key: { type: 'file', mode: 0o100400, size: 0 } }),
    memoryStore(),
  )
  await restoreSandboxFiles(handle, { blobs }, { files: [storedEntry(blobs, 'key', 'new')] })
  assert.deepEqual(changes(), ['write /workspace/key'])
})

test('a name that a listing repeats is not taken for a stale entry', async () => {
  const memory = memoryHandle({ 'd/a': '1' })
  const list = async (path) => [...(await memory.fs.list(path)), ...(await memory.fs.list(path))]
  const [handle, blobs] = [{ fs: { ...memory.fs, list } }, memoryStore()]
  await restoreSandboxFiles(handle, { blobs }, await captureSandboxFiles(handle, { blobs }))
  assert.deepEqual(memory.tree(), { 'd/a': '1' })
})

test('refuses a bad manifest before any call', async () => {
  const file = (path, extra) => ({ path, kind: 'file', blobKey: keyOf(''), size: 0, ...extra })
  const badFields = [
    ...[undefined, 7, keyOf('').toUpperCase(), keyOf('', 'artifacts'), `${keyOf('')}\n`].map((blobKey) => ({
      blobKey,
    })),
    ...[undefined, '0', -1, 0.5, 2 ** 53, NaN].map((size) => ({ size })),
    { link: true, size: 4097 },
  ]
  const cases = [
    ...['', '/a', 'a/', '../a', 'a/./b', 'a\\b', 'a\0', 'C:a'].map((path) => [
      [file(path)],
      `Unsafe snapshot path '${path}'`,
    ]),
    ...badFields.map((fields) => [[file('a', fields)], "Invalid file entry 'a'"]),
    [[file('\udc00')], "Unsafe snapshot path '\ufffd'"],
    [[file('a/.git/b')], "Excluded snapshot ancestor 'a/.git'"],
    [[file('.env')], "Excluded snapshot path '.env'"],
    [[file('.tanstack-projected-h')], "Protected snapshot path '.tanstack-projected-h'"],
    [[file('a'), { path: 'a', kind: 'dir' }], "Duplicate path 'a'"],
    [[{ path: 'a', kind: 'symlink' }], "Unknown snapshot entry 'a'"],
    [[file('a/b'), file('a', { link: true })], "File ancestor 'a'"],
    [[file('a'), file('a/b'), file('..')], "Unsafe snapshot path '..'"],
  ]
  const { handle, blobs, calls } = logged(memoryHandle(), memoryStore())
  for (const [files, message] of cases)
    await assert.rejects(
      restoreSandboxFiles(handle, { blobs }, { files }, { workspaceHash: 'h' }),
      refusal('INVALID_PATH', message),
    )
  assert.deepEqual(calls, [])
})

test('a mode or link of another type is ignored, like any other field', async () => {
  const [handle, blobs] = [memoryHandle(), memoryStore()]
  const extras = [{ mode: 'edit' }, { mode: -1 }, { mode: 1.5 }, { mode: 0o100644 }, { link: 'https://example.com' }]
  const files = extras.map((extra, index) => storedEntry(blobs, `${index}`, 'x', extra))
  await restoreSandboxFiles(handle, { blobs }, { files })
  assert.deepEqual(handle.tree(), { ...extras.map(() => 'x') })
})

test("removes nothing that a directory snapshot's own rules may have left out", async () => {
  for (const rules of [
    { ignore: ['*.db'] },
    { gitignore: [{ dir: '', patterns: ['*.db'] }] },
    { customPolicy: true },
  ]) {
    const memory = memoryHandle({ a: 'edited', 'local.db': 'precious' })
    const { handle, blobs, changes } = logged(memory, memoryStore())
    const snapshot = { version: 1, files: [storedEntry(blobs, 'a', 'saved')], redacted: [], ...rules }
    await assert.rejects(
      restoreSandboxFiles(handle, { blobs }, snapshot),
      refusal('INVALID_PATH', /^Restore would remove 'local.db'/),
    )
    assert.deepEqual(changes(), [])
    await restoreSandboxFiles(handle, { blobs }, snapshot, { exclude: (path) => path.endsWith('.db') })
    assert.deepEqual(memory.tree(), { a: 'saved', 'local.db': 'precious' })
  }
})

test('refuses a missing, corrupt or mis-sized blob, and changes nothing', async () => {
  const { handle, blobs, changes } = logged(memoryHandle({ stale: '' }), memoryStore())
  const good = storedEntry(blobs, 'a', 'good')
  const missized = { ...good, path: 'b', size: 5 }
  const corrupt = storedEntry(blobs, 'c', 'corrupt')
  blobs.values.get(corrupt.blobKey)[0] ^= 1
  const missing = { ...good, path: 'd', blobKey: keyOf('missing') }
  const restore = (...files) => restoreSandboxFiles(handle, { blobs }, { files })
  await assert.rejects(
    restore(good, missized),
    refusal('INVALID_BLOB', `Wrong size for snapshot blob '${good.blobKey}'`),
  )
  await assert.rejects(
    restore(missized, corrupt, missing),
    refusal('INVALID_BLOB', `Invalid content for snapshot blob '${corrupt.blobKey}'`),
  )
  await assert.rejects(
    restore(good, missing, corrupt),
    refusal('MISSING_BLOB', `Missing snapshot blob '${missing.blobKey}'`),
  )
  assert.deepEqual(changes(), [])
})

test('fetches no blob for a destination that fails its checks', async () => {
  const cases = [
    [{ 'a/.env': '' }, refusal('INVALID_PATH', "Protected current descendant conflicts with 'a'")],
    [{ pipe: { type: 'other', mode: 0 } }, refusal('UNSUPPORTED_ENTRY', "Unsupported entry 'pipe'")],
    [{ '\ud800': '' }, refusal('INVALID_PATH', "Unsafe snapshot path '\ufffd'")],
  ]
  for (const [tree, expected] of cases) {
    const { handle, blobs, calls } = logged(memoryHandle(tree), memoryStore())
    await assert.rejects(restoreSandboxFiles(handle, { blobs }, { files: [storedEntry(blobs, 'a', '1')] }), expected)
    assert.deepEqual(
      calls.filter((call) => !/^(lstat|list) /.test(call)),
      [],
    )
  }
})

test('never writes through a parent that the policy hides', { skip: skipOnWindows }, async (t) => {
  const blobs = memoryStore()
  const snapshot = { files: [storedEntry(blobs, 'src/a.ts', '1')] }
  const outside = scratchDirectory(t)
  const linked = plant(scratchDirectory(t), { 'stale.ts': '' })
  symlinkSync(outside, join(linked, 'src'))
  for (const target of [linked, plant(scratchDirectory(t), { 'stale.ts': '', src: 'a file' })]) {
    const before = survey(target)
    const restoring = restoreSandboxFiles(diskHandle(target), { blobs }, snapshot, {
      include: (path) => path.endsWith('.ts'),
    })
    await assert.rejects(
      restoring,
      refusal('INVALID_PATH', "Restore would replace 'src', which the policy leaves out of snapshots"),
    )
    assert.deepEqual(survey(target), before)
  }
  assert.deepEqual(survey(outside), {})
})

test('clears a subdirectory of 130,000 entries with one call', async () => {
  const tree = Object.fromEntries(Array.from({ length: 130_000 }, (_, index) => [`wide/${index}`, '']))
  const { handle, blobs, changes } = logged(memoryHandle(tree), memoryStore())
  await restoreSandboxFiles(handle, { blobs }, { files: [] })
  assert.deepEqual(changes(), ['remove /workspace/wide'])
})

test('past the memory bound, verifies every blob first and each again when it is fetched again', async () => {
  const store = memoryStore()
  const files = [1, 2, 3].map((byte) => storedEntry(store, `big${byte}`, Buffer.alloc(22 << 20, byte)))
  const { handle, blobs, calls } = logged(memoryHandle(), store)
  await restoreSandboxFiles(handle, { blobs }, { files })
  const methods = calls.map((call) => call.split(' ')[0]).join(' ')
  assert.equal(methods, 'lstat list get get get get write get write get write')
  assert.equal(keyOf(await handle.fs.readBytes('/workspace/big3')), files[2].blobKey)

  let gets = 0
  const decaying = intercept(store, (call, method, key) => {
    if (++gets === 4) store.values.get(key)[0] ^= 1
    return call()
  })
  const target = memoryHandle()
  await assert.rejects(
    restoreSandboxFiles(target, { blobs: decaying }, { files }),
    refusal('INVALID_BLOB', /^Invalid content/),
  )
  assert.equal(await target.fs.lstat('/workspace/big1'), undefined)
})
