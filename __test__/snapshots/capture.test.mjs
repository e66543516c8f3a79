import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { test } from 'node:test'

import { captureSandboxFiles } from 'turnkeep/snapshots'

import { scratchDirectory } from '../support/environment.mjs'
import { assertSame } from '../support/same.mjs'
import { diskHandle, plant } from './support/disk-handle.mjs'
import { memoryHandle } from './support/memory-handle.mjs'
import { refusal } from './support/refusal.mjs'
import { keyOf, logged, memoryStore } from './support/stores.mjs'

const capture = (handle, bundle) => captureSandboxFiles(handle, { blobs: memoryStore(), ...bundle })
const file = (path, content) => ({ path, kind: 'file', blobKey: keyOf(content), size: content.length })

test('lists files and empty directories in the order of their UTF-8 bytes', async (t) => {
  const tree = { '\u{10000}': 'x', '\uff21': '', 'a/b': 'yy', 'a-': 'x', 'c/d/': '', 'e/.env': 'hidden' }
  assertSame(await capture(diskHandle(plant(scratchDirectory(t), tree))), {
    files: [
      file('a-', 'x'),
      file('a/b', 'yy'),
      { path: 'c/d', kind: 'dir' },
      { path: 'e', kind: 'dir' },
      file('\uff21', ''),
      file('\u{10000}', 'x'),
    ],
  })
})

test('asks about each digest once, and stores only what the store lacks', async () => {
  const tree = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`f${index}`, index % 2 ? 'odd' : 'even']))
  const { handle, blobs, calls } = logged(memoryHandle(tree), memoryStore())
  blobs.values.set(keyOf('even'), 'already there')
  await capture(handle, { blobs })
  const expected = [`head ${keyOf('even')}`, `head ${keyOf('odd')}`, `put ${keyOf('odd')}`]
  assert.deepEqual(calls.filter((call) => /^(head|put)/.test(call)).sort(), expected.sort())
})

test("the store gets a plain Uint8Array of its own, and the provider's Buffer is untouched", async () => {
  for (const size of [10, 3_000_000]) {
    const content = Buffer.concat([randomBytes(size), Buffer.from('hunter2')])
    const before = Buffer.from(content)
    const blobs = memoryStore()
    await captureSandboxFiles(memoryHandle({ a: content }), { blobs }, undefined, { KEY: 'hunter2' })
    assert.ok(content.equals(before))
    content.fill(1)
    const stored = blobs.values.get(keyOf(before.fill(0, size)))
    assert.equal(Object.getPrototypeOf(stored), Uint8Array.prototype)
    assert.ok(before.equals(new Uint8Array(stored.buffer)))
  }
})

test('a workspaceRoot may end in a slash', async (t) => {
  const handle = diskHandle(plant(scratchDirectory(t), { 'sub/a': '1' }))
  assert.deepEqual((await capture(handle, { workspaceRoot: '/workspace/sub/' })).files, [file('a', '1')])
  assert.deepEqual((await capture(handle, { workspaceRoot: '/workspace//' })).files, [file('sub/a', '1')])
})

test('a handle needs lstat, and other methods only when they are called', async () => {
  await assert.rejects(capture({ fs: {} }), refusal('LSTAT_REQUIRED', 'Snapshot capture requires fs.lstat'))
  const { lstat, list } = memoryHandle({ 'a/': '' }).fs
  assert.deepEqual(await capture({ fs: { lstat, list } }, { blobs: {} }), { files: [{ path: 'a', kind: 'dir' }] })
})

test('refuses a workspace that is missing or is a file', async () => {
  for (const workspaceRoot of ['/elsewhere', '/workspace/a'])
    await assert.rejects(
      capture(memoryHandle({ a: '' }), { workspaceRoot }),
      refusal('INVALID_WORKSPACE', 'Snapshot workspace is missing or is not a directory'),
    )
})

test('refuses a listing that does not fit its directory', async () => {
  const cases = [
    ...['', '.', '..', 'a/b', 'a\\b', 'a\0'].map((name) => [
      name,
      `/workspace/${name}`,
      `Invalid workspace entry '${name}'`,
    ]),
    ['a', '/etc/a', "Invalid workspace entry path '/etc/a'"],
    ['gone', '/workspace/gone', "Snapshot entry disappeared 'gone'"],
  ]
  for (const [name, path, message] of cases) {
    const fs = { ...memoryHandle().fs, list: async () => [{ name, path, type: 'file' }] }
    await assert.rejects(capture({ fs }), refusal('INVALID_WORKSPACE', message))
  }
})

test('refuses what no manifest can hold', async () => {
  await assert.rejects(
    capture(memoryHandle({ pipe: { type: 'other', mode: 0o644 } })),
    refusal('UNSUPPORTED_ENTRY', "Unsupported entry 'pipe'"),
  )
  await assert.rejects(capture(memoryHandle({ 'c:/': '' })), refusal('INVALID_PATH', "Unsafe snapshot path 'c:'"))
  await assert.rejects(
    capture(memoryHandle({ '\ud800/a': '' })),
    refusal('INVALID_PATH', "Unsafe snapshot path '\ufffd/a'"),
  )
  assert.deepEqual(await capture(memoryHandle({ '.env\ud800': '' })), { files: [] })
})
