import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { SandboxSnapshotError, captureDirectory, defaultSandboxSnapshotPolicy } from 'turnkeep/snapshots'
import { openBlobStore, restoreDirectory } from 'turnkeep/snapshots'
import { MIB, TOKEN, assertNowhere, atPhase, keyOf, linux, memoryStore, native, pathsOf, posix } from './support.mjs'
import { readTree, setUp, snapshotError, writeTree } from './support.mjs'

const file = (path, content, rest) => ({ path, kind: 'file', blobKey: keyOf(content), size: content.length, ...rest })

test('lists files, modes, links and empty directories, in byte order, as plain JSON', posix, async (t) => {
  const { dir, blobs } = await setUp(t, {
    'a/b': 'b',
    'a.txt': '',
    'a-empty/inner': {},
    key: { content: 'k', mode: 0o600 },
    run: { content: 'r', mode: 0o4755 },
    dangling: { link: 'nowhere' },
    outside: { link: '/etc' },
    'only/node_modules/x': 'excluded',
    '.git/HEAD': 'excluded',
    '.env.local': 'excluded',
  })
  const snapshot = await captureDirectory(dir, { blobs })
  assert.deepEqual(snapshot, {
    version: 1,
    files: [
      { path: 'a-empty/inner', kind: 'dir' },
      file('a.txt', ''),
      file('a/b', 'b'),
      file('dangling', 'nowhere', { link: true }),
      file('key', 'k', { mode: 0o600 }),
      { path: 'only', kind: 'dir' },
      file('outside', '/etc', { link: true }),
      file('run', 'r', { mode: 0o755 }),
    ],
    redacted: [],
  })
})

test('awkward names come back', linux, async (t) => {
  const names = [
    ' a b ',
    'line\nbreak',
    '-rf',
    '漢字',
    '\u00e9',
    'e\u0301',
    'A',
    'a',
    '😀',
    '\ufffd',
    '*',
    'n'.repeat(255),
  ]
  const tree = Object.fromEntries(names.map((name, index) => [`${name}/${name}`, `${index}`]))
  const { dir, blobs, copy } = await setUp(t, tree)
  await restoreDirectory(copy, await captureDirectory(dir, { blobs }), { blobs })
  assert.deepEqual(readTree(copy), tree)
})

test('a name that is not UTF-8 is a clear error, unless it is ignored', linux, async (t) => {
  const { dir, blobs } = await setUp(t, { 'sub/a': 'a' })
  const before = await captureDirectory(dir, { blobs })
  fs.writeFileSync(Buffer.from(join(dir, 'sub/caf\xe9.bin'), 'latin1'), '')
  const refusal = snapshotError('INVALID_PATH', /'sub\/caf\ufffd.bin' is not UTF-8/)
  await assert.rejects(captureDirectory(dir, { blobs }), refusal)
  await assert.rejects(restoreDirectory(dir, before, { blobs }), refusal)
  assert.deepEqual(pathsOf(await captureDirectory(dir, { blobs, ignore: ['*.bin'] })), ['sub/a'])
})

test('sockets and FIFOs are skipped, and a restore leaves them alone', posix, async (t) => {
  const { dir, blobs } = await setUp(t, { a: 'a', run: {} })
  const server = createServer().listen(join(dir, 's'))
  await once(server, 'listening')
  t.after(() => server.close())
  execFileSync('mkfifo', [join(dir, 'run/pipe')])
  const snapshot = await captureDirectory(dir, { blobs })
  assert.deepEqual(pathsOf(snapshot), ['a', 'run'])

  await restoreDirectory(dir, { files: [] }, { blobs })
  assert.deepEqual(readTree(dir), { 'run/pipe': { special: true }, s: { special: true } })
  const onFifo = { files: [file('run/pipe', 'a')] }
  await assert.rejects(restoreDirectory(dir, onFifo, { blobs }), snapshotError('INVALID_PATH', /run\/pipe/))
})

test('changes nothing in the directory', native, async (t) => {
  const { dir, blobs } = await setUp(t, { 'a/b': 'b', c: TOKEN })
  const times = () => ['', 'a', 'a/b', 'c'].map((name) => fs.statSync(join(dir, name), { bigint: true }).ctimeNs)
  const before = times()
  for (let round = 0; round < 2; round++) await captureDirectory(dir, { blobs, secrets: { TOKEN } })
  assert.deepEqual(times(), before)
})

test('passes over its own store and cache, however they are reached', posix, async (t) => {
  const { root, dir } = await setUp(t, { a: 'a', 'var/b': 'b' })
  fs.symlinkSync(dir, join(root, 'alias'))
  const blobs = await openBlobStore(join(root, 'alias/var/store'))
  for (const options of [{ blobs }, { blobs: { ...blobs }, cacheDir: join(dir, 'cache') }]) {
    const snapshot = await captureDirectory(join(root, 'alias'), options)
    assert.deepEqual(pathsOf(snapshot), ['a', 'var/b'])
    assert.deepEqual((await restoreDirectory(dir, { files: [] }, options)).removed, ['a', 'var/b'])
    await restoreDirectory(dir, snapshot, options)
  }
  const intruder = { files: [file('var/store/index', 'a')] }
  await assert.rejects(restoreDirectory(dir, intruder, { blobs }), snapshotError('INVALID_PATH', /blob store/))
  await assert.rejects(captureDirectory(join(dir, 'var/store'), { blobs }), snapshotError('INVALID_WORKSPACE'))
  assert.equal((await blobs.verify()).ok, true)
})

test('a missing workspace is refused, also if it goes during the capture', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { a: 'a' })
  for (const path of [copy, join(dir, 'a')])
    await assert.rejects(captureDirectory(path, { blobs }), SandboxSnapshotError)
  const onProgress = atPhase('store', () => fs.rmSync(dir, { recursive: true }))
  await assert.rejects(captureDirectory(dir, { blobs, onProgress }), snapshotError('INVALID_WORKSPACE'))
})

test('zeroes secrets in every form, says where, and stores none', native, async (t) => {
  const hex = Buffer.from(TOKEN).toString('hex')
  const { dir, blobs, store } = await setUp(t, { config: `a=${TOKEN}\nb=${hex}\n` })
  const snapshot = await captureDirectory(dir, { blobs, secrets: { TOKEN } })
  assert.deepEqual(snapshot.files, [file('config', `a=${'\0'.repeat(24)}\nb=${'\0'.repeat(48)}\n`)])
  assert.deepEqual(snapshot.redacted, [
    { path: 'config', offset: 2, length: 24, secret: 'TOKEN', form: 'plain' },
    { path: 'config', offset: 29, length: 48, secret: 'TOKEN', form: 'hex' },
  ])
  for (const text of [TOKEN, hex]) assertNowhere(store, text)
})

test('finds a secret that straddles two read buffers, wherever it is cut', native, async (t) => {
  const content = Buffer.alloc(27 * MIB, '.')
  const zeroed = Buffer.from(content)
  const offsets = Array.from({ length: 26 }, (_, index) => (index + 1) * MIB - index)
  for (const offset of offsets) {
    content.write(TOKEN, offset)
    zeroed.fill(0, offset, offset + TOKEN.length)
  }
  const { dir, blobs, copy } = await setUp(t, { large: content })
  const options = { blobs, secrets: { TOKEN } }
  const snapshot = await captureDirectory(dir, options)
  assert.deepEqual(snapshot.files, [file('large', zeroed)])
  assert.deepEqual(
    snapshot.redacted.map((range) => range.offset),
    offsets,
  )

  assert.deepEqual((await restoreDirectory(dir, snapshot, { blobs })).written, [])
  await restoreDirectory(copy, snapshot, options)
  assert.deepEqual(readTree(copy), { large: keyOf(content) })
})

test('a secret in a path, link or ignore file is refused by its name, never its value', posix, async (t) => {
  for (const tree of [{ [`a-${TOKEN}`]: '' }, { [TOKEN]: {} }, { a: { link: TOKEN } }, { '.gitignore': TOKEN }]) {
    const { dir, blobs, store } = await setUp(t, tree)
    const error = await captureDirectory(dir, { blobs, secrets: { MY_KEY: TOKEN }, gitignore: true }).catch((e) => e)
    assert.equal(error.code, 'SANDBOX_SNAPSHOT_INVALID_PATH')
    assert.ok(error.message.includes('MY_KEY') && !error.message.includes(TOKEN))
    assertNowhere(store, TOKEN)
  }
})

test('follows a policy, and never looks into what it excludes', native, async (t) => {
  const tree = { 'a.ts': 'a', 'b.md': 'b', 'skip/c.ts': 'c', 'docs/d.md': 'd', 'lib/e.ts': TOKEN, '.env.ts': 'env' }
  const { dir, blobs, copy } = await setUp(t, tree)
  const asked = []
  const policy = {
    exclude: (path, kind) => asked.push(`${kind} ${path}`) && path === 'skip',
    include: (path) => path.endsWith('.ts'),
    redact: ({ path, bytes, resolvedSecrets }) => Buffer.from(`${path} ${bytes.length} ${resolvedSecrets.TOKEN}`),
  }
  const snapshot = await captureDirectory(dir, { blobs, policy, secrets: { TOKEN } })
  assert.deepEqual(pathsOf(snapshot), ['.env.ts', 'a.ts', 'lib/e.ts'])
  assert.equal(snapshot.files[2].blobKey, keyOf(`lib/e.ts 24 ${'\0'.repeat(24)}`))
  assert.ok(asked.includes('dir skip') && asked.includes('file b.md') && !asked.includes('file skip/c.ts'))

  await assert.rejects(restoreDirectory(copy, snapshot, { blobs }), { name: 'TypeError', message: /custom policy/ })
  assert.ok(!fs.existsSync(copy))
  writeTree(dir, { 'extra.ts': 'x' })
  assert.deepEqual((await restoreDirectory(dir, snapshot, { blobs, policy })).removed, ['extra.ts'])
})

test('a default policy counts as custom only with a workspace hash', native, async (t) => {
  const { dir, blobs } = await setUp(t, { '.tanstack-projected-h/a': 'a' })
  const capture = (hash) => captureDirectory(dir, { blobs, policy: defaultSandboxSnapshotPolicy(hash) })
  assert.equal((await capture()).customPolicy, undefined)
  assert.deepEqual(await capture('h'), { version: 1, files: [], redacted: [], customPolicy: true })
})

test("an error of the caller's own code reaches it as it is", native, async (t) => {
  const { dir, blobs } = await setUp(t, { a: 'a', large: randomBytes(3 * MIB) })
  const error = new Error('mine')
  const fail = () => {
    throw error
  }
  const streaming = { [Symbol.for('turnkeep.snapshots.streaming')]: { put: fail } }
  const stores = [{ head: fail }, { put: fail }, streaming].map((fault) => ({ blobs: { ...memoryStore(), ...fault } }))
  const policies = ['include', 'exclude', 'redact'].map((name) => ({ policy: { [name]: fail } }))
  for (const fault of [...stores, ...policies, { onProgress: fail }])
    await assert.rejects(captureDirectory(dir, { blobs, ...fault }), (thrown) => thrown === error)
  for (const policy of [{ include: async () => true }, { redact: () => 'text' }])
    await assert.rejects(captureDirectory(dir, { blobs, policy }), TypeError)
})

test('works with any store: one upload for each content, at most 16 calls at once', native, async (t) => {
  const large = randomBytes(5 * MIB)
  const small = Array.from({ length: 200 }, (_, index) => [`f${index}`, `${index % 100}`])
  const { dir, blobs, copy } = await setUp(t, { ...Object.fromEntries(small), large, twin: large })
  const expected = await captureDirectory(dir, { blobs })
  for (const streams of [false, true]) {
    const store = memoryStore({ streams })
    const { put } = store
    let [running, most] = [0, 0]
    store.put = async (key, body) => {
      most = Math.max(most, ++running)
      await new Promise((resolve) => setTimeout(resolve, 2))
      await put(key, body)
      running--
    }
    assert.deepEqual(await captureDirectory(dir, { blobs: store }), expected)
    assert.ok(most > 1 && most <= 16)
    const count = (name) => store.calls.filter((call) => call === name).length
    assert.deepEqual([count('put'), count('upload')], streams ? [100, 1] : [101, 0])

    fs.rmSync(copy, { recursive: true, force: true })
    await restoreDirectory(copy, expected, { blobs: store })
    assert.deepEqual(readTree(copy), readTree(dir))
    assert.equal(count('download') > 0, streams)
  }
})

test('reports each phase from its start to its end', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { a: 'aa', 'b/c': randomBytes(3 * MIB + 1) })
  const reports = []
  const options = { blobs, onProgress: (progress) => reports.push(progress) }
  const ends = () => reports.splice(0).filter((report, index, all) => all[index + 1]?.phase !== report.phase)
  const end = (phase, files, bytes) => ({ phase, files, totalFiles: files, bytes, totalBytes: bytes })

  const snapshot = await captureDirectory(dir, options)
  assert.deepEqual(reports[0], end('scan', 0, 0))
  assert.deepEqual(ends(), [end('scan', 2, 3 * MIB + 3), end('store', 2, 3 * MIB + 3)])
  writeTree(copy, { a: 'aa' })
  await restoreDirectory(copy, snapshot, options)
  const large = 3 * MIB + 1
  assert.deepEqual(ends(), [end('scan', 1, 2), end('compare', 1, 2), end('verify', 1, large), end('write', 1, large)])
})
