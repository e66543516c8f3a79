import assert from 'node:assert/strict'
import { test } from 'node:test'

import {
  captureSandboxFiles,
  defaultSandboxSnapshotPolicy,
  resolveSandboxSnapshotPolicy,
  restoreSandboxFiles,
} from 'turnkeep/snapshots'

import { memoryHandle } from './support/memory-handle.mjs'
import { refusal } from './support/refusal.mjs'
import { keyOf, logged, memoryStore } from './support/stores.mjs'

async function capturedPaths(tree, policy) {
  const { files } = await captureSandboxFiles(memoryHandle(tree), { blobs: memoryStore() }, policy)
  return files.map((entry) => entry.path)
}

test('the default exclude is a function of the path', () => {
  const { exclude, workspaceHash } = defaultSandboxSnapshotPolicy('h')
  assert.equal(workspaceHash, 'h')
  for (const path of ['a/.git', 'node_modules/x', '.envrc', 'GEMINI.md', '.codex/skills/x', '.tanstack-projected-h/x'])
    assert.equal(exclude(path, 'file'), true, path)
  for (const path of ['.github', 'a/GEMINI.md', '.codex/skills', '.tanstack-projected-g', '\ud800'])
    assert.equal(exclude(path, 'file'), false, path)
  assert.throws(() => exclude(7), TypeError)
})

test('resolving keeps the callbacks, adds no empty keys, and prefers the given hash', () => {
  const [include, exclude, redact] = [() => true, () => false, ({ bytes }) => bytes]
  assert.deepEqual(Object.keys(resolveSandboxSnapshotPolicy(undefined)), ['workspaceHash', 'exclude'])
  assert.deepEqual(Object.keys(resolveSandboxSnapshotPolicy({ include: undefined })), ['exclude'])
  const resolved = resolveSandboxSnapshotPolicy({ redact, exclude, include, workspaceHash: 'own' }, 'given')
  assert.deepEqual(Object.entries(resolved), Object.entries({ workspaceHash: 'given', include, exclude, redact }))
  assert.equal(resolveSandboxSnapshotPolicy({ workspaceHash: 'own' }).exclude('.tanstack-projected-own'), true)
})

test('only an exclude of its own lifts the default exclusions, and nothing lifts the projection', async () => {
  const tree = { '.env': '', a: '', '.tanstack-projected-h/x': '' }
  assert.deepEqual(await capturedPaths(tree, { workspaceHash: 'h', include: () => true }), ['a'])
  assert.deepEqual(await capturedPaths(tree, { workspaceHash: 'h', exclude: () => false }), ['.env', 'a'])
  assert.deepEqual(await capturedPaths(tree, { exclude: defaultSandboxSnapshotPolicy('h').exclude }), ['a'])
})

test('a function that borrows the properties of the default exclude is still called', async () => {
  const exclude = Object.assign((path) => path === 'a', defaultSandboxSnapshotPolicy().exclude)
  assert.deepEqual(await capturedPaths({ a: '', b: '' }, { exclude }), ['b'])
})

test('excluded paths are never inspected', async () => {
  const { handle, blobs, calls } = logged(memoryHandle({ 'a/.git/x': '', '.env': '' }), memoryStore())
  await restoreSandboxFiles(handle, { blobs }, await captureSandboxFiles(handle, { blobs }))
  assert.deepEqual(
    new Set(calls),
    new Set(['lstat /workspace', 'list /workspace', 'lstat /workspace/a', 'list /workspace/a']),
  )
})

test('include selects files and empty directories, and does not stop the walk', async () => {
  const include = (path) => /\.ts$|kept$/.test(path)
  const tree = { 'src/a.ts': '', 'src/a.js': '', 'kept/a.js': '', 'empty/': '' }
  assert.deepEqual(await capturedPaths(tree, { include }), ['kept', 'src/a.ts'])
})

test('an include that returns undefined leaves the file alone on both sides', async () => {
  const policy = { include: (path) => (path === 'a' ? 1 : undefined) }
  const handle = memoryHandle({ a: '1', b: '2' })
  const blobs = memoryStore()
  await restoreSandboxFiles(handle, { blobs }, await captureSandboxFiles(handle, { blobs }, policy), policy)
  assert.deepEqual(handle.tree(), { a: '1', b: '2' })
})

test('an executable or a symlink that include rejects is skipped', async () => {
  const tree = { a: '', run: { type: 'file', mode: 0o755, size: 0 }, link: { type: 'symlink', mode: 0o777 } }
  assert.deepEqual(await capturedPaths(tree, { include: (path) => path === 'a' }), ['a'])
})

test('a symlink that the listing calls a directory is put to the policy as a file', async () => {
  const handle = memoryHandle({ src: { type: 'symlink', mode: 0o777 } })
  handle.fs.list = async () => [{ name: 'src', path: '/workspace/src', type: 'dir' }]
  const policy = { include: (path, kind) => kind === 'dir' }
  const bundle = { blobs: memoryStore() }
  assert.deepEqual(await captureSandboxFiles(handle, bundle, policy), { files: [] })
  const restoring = restoreSandboxFiles(handle, bundle, { files: [{ path: 'src/a', kind: 'dir' }] }, policy)
  await assert.rejects(restoring, refusal('INVALID_PATH', /would replace 'src'/))
})

test('a callback that answers with a promise or the wrong type is a TypeError', async () => {
  const policies = [
    { include: async () => true },
    { exclude: () => Promise.reject(new Error('never awaited')) },
    { redact: async ({ bytes }) => bytes },
    { redact: () => 'text' },
    { redact: () => [1] },
    { redact: () => new ArrayBuffer(1) },
    { include: '*.ts' },
    { exclude: ['.git'] },
  ]
  for (const policy of policies)
    await assert.rejects(capturedPaths({ a: '1' }, policy), {
      name: 'TypeError',
      message: new RegExp(`^policy.${Object.keys(policy)[0]} must`),
    })
  const handle = memoryHandle({ a: '1' })
  await assert.rejects(restoreSandboxFiles(handle, { blobs: memoryStore() }, { files: [] }, policies[0]), TypeError)
  assert.deepEqual(handle.tree(), { a: '1' })
})

test('what a callback throws reaches the caller as it is', async () => {
  for (const thrown of [new RangeError('mine'), 'text', undefined])
    for (const name of ['include', 'exclude', 'redact']) {
      const fail = () => {
        throw thrown
      }
      await assert.rejects(capturedPaths({ a: '' }, { [name]: fail }), (error) => error === thrown)
    }
})

test("redact works on a copy of the provider's kind, and secrets are zeroed after it", async () => {
  const content = Buffer.from('abc')
  const secrets = { KEY: 'xyz' }
  const redact = ({ path, bytes, resolvedSecrets }) => {
    assert.deepEqual([path, bytes.toString(), resolvedSecrets === secrets], ['a', 'abc', true])
    return Buffer.concat([bytes.fill('-'), Buffer.from('xyz')])
  }
  const { files } = await captureSandboxFiles(
    memoryHandle({ a: content }),
    { blobs: memoryStore() },
    { redact },
    secrets,
  )
  assert.deepEqual(files, [{ path: 'a', kind: 'file', blobKey: keyOf('---\0\0\0'), size: 6 }])
  assert.equal(content.toString(), 'abc')
})
