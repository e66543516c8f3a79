import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { captureDirectory, defaultSandboxSnapshotPolicy, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'
import { createRandom } from '../support/random.mjs'
import { MIB, TOKEN, filesUnder, flipByte, keyOf, memoryStore, native, posix, readTree, setUp } from './support.mjs'
import { snapshotError, writeTree } from './support.mjs'

const NOTHING = { written: [], removed: [], unfilled: [] }
const ROTATED = 'tok_00001111222233334444'
const inodeOf = (dir, name) => fs.statSync(join(dir, name), { bigint: true }).ino

test('changes only what differs, says so, and leaves excluded paths alone', native, async (t) => {
  const tree = { same: 's', edited: 'e', 'gone/a': 'a', empty: {}, 'was-dir/x': 'x', 'was-file': 'f' }
  const { dir, blobs } = await setUp(t, tree)
  const snapshot = await captureDirectory(dir, { blobs })
  for (const name of ['gone', 'empty', 'was-dir', 'was-file']) fs.rmSync(join(dir, name), { recursive: true })
  const excluded = { '.env': 'e', '.git/HEAD': 'h', 'new/node_modules/m': 'm' }
  writeTree(dir, { edited: 'E', 'new/n': 'n', 'was-dir': 'd', 'was-file/y': 'y', ...excluded })
  const [before, inode] = [readTree(dir), inodeOf(dir, 'same')]

  const expected = {
    written: ['edited', 'empty', 'gone/a', 'was-dir/x', 'was-file'],
    removed: ['new/n', 'was-dir', 'was-file', 'was-file/y'],
    unfilled: [],
  }
  assert.deepEqual(await restoreDirectory(dir, snapshot, { blobs, dryRun: true }), expected)
  assert.deepEqual(readTree(dir), before)
  assert.deepEqual(await restoreDirectory(dir, snapshot, { blobs }), expected)
  assert.deepEqual([readTree(dir), inodeOf(dir, 'same')], [{ ...tree, ...excluded }, inode])
  assert.deepEqual(await restoreDirectory(dir, snapshot, { blobs: memoryStore() }), NOTHING)
})

test('creates a missing directory, but not on a dry run, and not over a file', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { a: 'a' })
  const snapshot = await captureDirectory(dir, { blobs })
  await restoreDirectory(join(copy, 'deep'), snapshot, { blobs, dryRun: true })
  assert.ok(!fs.existsSync(copy))
  await restoreDirectory(join(copy, 'deep'), snapshot, { blobs })
  assert.deepEqual(readTree(copy), { 'deep/a': 'a' })
  await assert.rejects(restoreDirectory(join(dir, 'a'), snapshot, { blobs }), snapshotError('INVALID_WORKSPACE'))
})

test('a path that only seems to be missing is not restored over', posix, async (t) => {
  const { root, dir, blobs } = await setUp(t, { a: 'a' })
  const snapshot = await captureDirectory(dir, { blobs })
  writeTree(dir, { a: 'live' })
  await assert.rejects(restoreDirectory(`${root}/missing/../workspace`, snapshot, { blobs }), { code: 'EEXIST' })
  assert.deepEqual(readTree(dir), { a: 'live' })
})

test('a store inside the directory survives a rollback, however it is reached', native, async (t) => {
  const { dir, blobs: other } = await setUp(t, { a: 'a', 'like/index': 'i', 'like/lock': '', 'like/packs/p': 'p' })
  const inner = await openBlobStore(join(dir, 'store'))
  const wrapper = { get: (key) => inner.get(key), head: (key) => inner.head(key), put: (...put) => inner.put(...put) }
  for (const [round, blobs] of [wrapper, other].entries()) {
    const snapshot = await captureDirectory(dir, { blobs })
    assert.deepEqual(snapshot, await captureDirectory(dir, { blobs: inner }))
    assert.equal(snapshot.files.length, 4)
    await inner.put(`later-${round}`, Buffer.from('later'))
    assert.deepEqual(await restoreDirectory(dir, snapshot, { blobs }), NOTHING)
    assert.deepEqual(await inner.head(`later-${round}`), { size: 5 })

    const files = [{ ...snapshot.files[0], path: 'store/index' }]
    await assert.rejects(restoreDirectory(dir, { files }, { blobs }), snapshotError('INVALID_PATH', /'store'/))
    await assert.rejects(restoreDirectory(join(dir, 'store'), snapshot, { blobs }), snapshotError('INVALID_WORKSPACE'))
  }
})

test('the default policy does not stand in for a custom one', native, async (t) => {
  const tree = { a: 'a', private: 'p' }
  const { dir, blobs } = await setUp(t, tree)
  const snapshot = await captureDirectory(dir, { blobs, policy: { exclude: (path) => path === 'private' } })
  for (const policy of [{}, defaultSandboxSnapshotPolicy()])
    await assert.rejects(restoreDirectory(dir, snapshot, { blobs, policy }), /custom policy/)
  assert.deepEqual(readTree(dir), tree)
})

test('modes come back whatever the umask', posix, async (t) => {
  const tree = { a: 'a', b: { content: 'b', mode: 0o777 }, c: { content: 'c', mode: 0o400 } }
  const { dir, blobs, copy } = await setUp(t, tree)
  const snapshot = await captureDirectory(dir, { blobs })
  const umask = process.umask(0o077)
  await restoreDirectory(copy, snapshot, { blobs }).finally(() => process.umask(umask))
  assert.deepEqual(readTree(copy), tree)
  fs.chmodSync(join(copy, 'a'), 0o755)
  assert.deepEqual((await restoreDirectory(copy, snapshot, { blobs: memoryStore() })).written, ['a'])
  assert.deepEqual(readTree(copy), tree)
})

test('never writes through a symlink or a hard link', posix, async (t) => {
  const tree = { 'sub/a': 'a', b: 'b', hard: 'h', mode: { content: 'm', mode: 0o755 } }
  const { root, dir, blobs, copy } = await setUp(t, tree)
  const snapshot = await captureDirectory(dir, { blobs })
  const outside = join(root, 'outside')
  const untouched = { a: 'outside', b: 'outside', hard: 'outside', mode: 'm' }
  writeTree(outside, untouched)
  writeTree(copy, { sub: { link: outside }, b: { link: join(outside, 'b') } })
  for (const name of ['hard', 'mode']) fs.linkSync(join(outside, name), join(copy, name))

  await restoreDirectory(copy, snapshot, { blobs })
  assert.deepEqual([readTree(copy), readTree(outside)], [tree, untouched])
})

test('a directory that becomes a symlink meanwhile is not followed', posix, async (t) => {
  const { root, dir, blobs } = await setUp(t, { 'sub/a': 'a' })
  const snapshot = await captureDirectory(dir, { blobs })
  writeTree(root, { 'outside/a': 'outside', 'workspace/sub/a': 'edited' })
  const swapAt = (wanted) => (progress) => {
    if (progress.phase !== wanted || fs.lstatSync(join(dir, 'sub')).isSymbolicLink()) return
    fs.renameSync(join(dir, 'sub'), join(root, 'aside'))
    fs.symlinkSync(join(root, 'outside'), join(dir, 'sub'))
  }
  await assert.rejects(restoreDirectory(dir, snapshot, { blobs, onProgress: swapAt('write') }), /sub\/a/)
  assert.deepEqual(readTree(join(root, 'outside')), { a: 'outside' })

  fs.rmSync(join(dir, 'sub'))
  fs.renameSync(join(root, 'aside'), join(dir, 'sub'))
  await captureDirectory(dir, { blobs, onProgress: swapAt('store') })
  assert.equal(await blobs.head(keyOf('outside')), null)
})

test('a manifest cannot lead outside the directory, or into an excluded path', posix, async (t) => {
  const { root, dir, blobs } = await setUp(t, { a: 'a', out: { link: '..' } })
  const [file, link] = (await captureDirectory(dir, { blobs })).files
  const at = (path) => ({ ...file, path })
  const before = readTree(dir)
  for (const files of [
    [link, at('out/escaped')],
    [at('out/escaped'), link],
    [link, { path: 'out/escaped', kind: 'dir' }],
    [at('../escaped')],
    [at(join(root, 'escaped'))],
    [at('.git/hooks/pre-commit')],
    [at('n'.repeat(256))],
  ]) {
    await assert.rejects(restoreDirectory(dir, { files }, { blobs }), snapshotError('INVALID_PATH'))
    assert.deepEqual([readTree(dir), fs.existsSync(join(root, 'escaped'))], [before, false])
  }
})

test('a missing, corrupt or wrongly sized blob is named, and nothing changes', native, async (t) => {
  for (const content of [Buffer.from('small'), randomBytes(9 * MIB)]) {
    const { dir, blobs, store, copy } = await setUp(t, { z: content })
    const [entry] = (await captureDirectory(dir, { blobs })).files
    const [pack] = filesUnder(join(store, 'packs'))
    writeTree(copy, { extra: 'e', z: 'live' })
    const refuses = async (from, code, size = entry.size) => {
      const snapshot = {
        files: [
          { path: 'a', kind: 'dir' },
          { ...entry, size },
        ],
      }
      await assert.rejects(
        restoreDirectory(copy, snapshot, { blobs: from }),
        snapshotError(code, RegExp(entry.blobKey)),
      )
      assert.deepEqual(readTree(copy), { extra: 'e', z: 'live' })
    }

    for (const streams of [false, true]) {
      const other = memoryStore({ streams })
      await refuses(other, 'MISSING_BLOB')
      for (const wrong of [Buffer.alloc(content.length), content.subarray(1), Buffer.concat([content, content])]) {
        other.contents.set(entry.blobKey, wrong)
        await refuses(other, 'INVALID_BLOB')
      }
    }
    await refuses(blobs, 'INVALID_BLOB', Number.MAX_SAFE_INTEGER)
    flipByte(pack, -1)
    await refuses(blobs, 'INVALID_BLOB')
    await blobs.collectGarbage({ keep: [], graceMs: 0 })
    await refuses(blobs, 'MISSING_BLOB')
  }
})

test('a large blob that goes bad after it was verified replaces nothing', native, async (t) => {
  const { dir } = await setUp(t, { large: randomBytes(9 * MIB) })
  const blobs = memoryStore({ streams: true })
  const snapshot = await captureDirectory(dir, { blobs })
  writeTree(dir, { large: 'live' })
  const onProgress = ({ phase }) => phase === 'write' && blobs.contents.get(snapshot.files[0].blobKey).fill(0)
  await assert.rejects(restoreDirectory(dir, snapshot, { blobs, onProgress }), snapshotError('INVALID_BLOB'))
  assert.deepEqual(readTree(dir), { large: 'live' })
})

async function setUpCredentials(t) {
  const config = (token) => `token=${token}\nbasic=${btoa(`user:${token}`)}\npad=\0\0\0\0\0\0\0\0\n`
  const setup = await setUp(t, { config: config(TOKEN) })
  const snapshot = await captureDirectory(setup.dir, { blobs: setup.blobs, secrets: { TOKEN } })
  const restore = (dir, secrets) => restoreDirectory(dir, JSON.parse(JSON.stringify(snapshot)), { ...setup, secrets })
  return { ...setup, config, snapshot, restore }
}

test('keeps a file that differs only inside its redacted ranges, even if the secret was rotated', native, async (t) => {
  const { dir, config, restore } = await setUpCredentials(t)
  for (const token of [TOKEN, ROTATED]) {
    writeTree(dir, { config: config(token) })
    for (const secrets of [undefined, { TOKEN }]) assert.deepEqual(await restore(dir, secrets), NOTHING)
    assert.deepEqual(readTree(dir), { config: config(token) })
  }
})

test('fills ranges from secrets, and reports those that stay zero', native, async (t) => {
  const { dir, copy, config, snapshot, restore } = await setUpCredentials(t)
  writeTree(dir, { config: config(TOKEN).replace('pad', 'PAD') })
  assert.deepEqual(await restore(dir, { TOKEN }), { ...NOTHING, written: ['config'] })
  assert.deepEqual(readTree(dir), { config: config(TOKEN) })

  assert.deepEqual(await restore(copy), { written: ['config'], removed: [], unfilled: snapshot.redacted })
  assert.equal(keyOf(fs.readFileSync(join(copy, 'config'))), snapshot.files[0].blobKey)
  for (const secrets of [undefined, { OTHER: TOKEN }, { TOKEN: `${TOKEN}-longer` }])
    assert.deepEqual(await restore(copy, secrets), { ...NOTHING, unfilled: snapshot.redacted })
  assert.deepEqual(await restore(copy, { TOKEN: ROTATED }), { ...NOTHING, written: ['config'] })
  assert.deepEqual(readTree(copy), { config: config(ROTATED) })
})

test('fills overlapping secrets one restore at a time', native, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { a: '<left-side-shared-right-side>' })
  const [LEFT, RIGHT] = ['left-side-shared', 'shared-right-side']
  const snapshot = await captureDirectory(dir, { blobs, secrets: { LEFT, RIGHT } })
  const { unfilled } = await restoreDirectory(copy, snapshot, { blobs, secrets: { LEFT } })
  assert.deepEqual(
    unfilled.map((range) => range.secret),
    ['RIGHT'],
  )
  assert.deepEqual((await restoreDirectory(copy, snapshot, { blobs, secrets: { RIGHT } })).unfilled, [])
  assert.deepEqual(readTree(copy), readTree(dir))
})

test('keeps live credentials when only the mode has to change', posix, async (t) => {
  const { root, dir, config, restore } = await setUpCredentials(t)
  fs.linkSync(join(dir, 'config'), join(root, 'other-name'))
  for (let round = 0; round < 2; round++) {
    fs.chmodSync(join(dir, 'config'), 0o600)
    assert.deepEqual(await restore(dir), { ...NOTHING, written: ['config'] })
    assert.deepEqual(readTree(dir), { config: config(TOKEN) })
  }
})

test('never guesses a range from zero bytes', native, async (t) => {
  const zeros = `key=${'\0'.repeat(TOKEN.length)}`
  const { dir, blobs } = await setUp(t, { a: zeros })
  const options = { blobs, secrets: { TOKEN } }
  const snapshot = await captureDirectory(dir, options)
  writeTree(dir, { a: `key=${TOKEN}` })
  await captureDirectory(dir, options)
  assert.deepEqual(await restoreDirectory(dir, snapshot, options), { ...NOTHING, written: ['a'] })
  assert.deepEqual(readTree(dir), { a: zeros })
})

test('refuses a snapshot that is malformed, or of a later version', native, async (t) => {
  const { dir, blobs, snapshot, config } = await setUpCredentials(t)
  const range = (fields) => ({ redacted: [{ ...snapshot.redacted[0], ...fields }] })
  const ranges = [{ offset: 1e6 }, { offset: -1 }, { length: 0 }, { length: 1.5 }, { form: 'rot13' }].map(range)
  for (const fault of [...ranges, { redacted: {} }, { files: null }, { ignore: 'dist' }, { gitignore: true }])
    await assert.rejects(restoreDirectory(dir, { ...snapshot, ...fault }, { blobs }), TypeError)
  const later = { version: 2, files: 'new shape' }
  await assert.rejects(restoreDirectory(dir, later, { blobs }), { code: 'TURNKEEP_UNKNOWN_VERSION' })
  assert.deepEqual(readTree(dir), { config: config(TOKEN) })
})

test('a hundred cycles of edits, captures, collections and rollbacks agree with the disk', posix, async (t) => {
  const random = createRandom()
  const { dir, blobs, copy } = await setUp(t, { '.env': 'live', 'a/node_modules/m': 'm' })
  const options = { blobs, secrets: { TOKEN } }
  const text = () => random.list(3, () => random.pick(['x', 'yy', '\0\0', TOKEN, btoa(TOKEN)])).join(' ')
  const edit = () => {
    const names = [random.pick(['b', 'b.c', 'd']), ...random.list(2, () => random.pick(['a', 'b', 'b-']))]
    let path = dir
    for (const name of names) {
      if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) fs.rmSync(path, { force: true })
      fs.mkdirSync(path, { recursive: true })
      path = join(path, name)
    }
    fs.rmSync(path, { recursive: true, force: true })
    const node = random.pick([text(), text(), { content: text(), mode: 0o750 }, { link: random.pick(['..', 'b']) }, {}])
    if (random.chance(0.8)) writeTree(dir, { [names.join('/')]: node })
  }

  let history = []
  for (let cycle = 0; cycle < 100; cycle++) {
    random.list(4, edit)
    history = [...history.slice(-4), { tree: readTree(dir), snapshot: await captureDirectory(dir, options) }]
    if (random.chance(0.2)) await blobs.collectGarbage({ keep: history.map((step) => step.snapshot), graceMs: 0 })
    random.list(3, edit)
    const { tree, snapshot } = random.pick(history)
    await restoreDirectory(dir, snapshot, options)
    assert.deepEqual(readTree(dir), tree)
    await restoreDirectory(copy, snapshot, options)
    assert.deepEqual(await captureDirectory(copy, options), snapshot)
  }
  assert.equal((await blobs.verify()).ok, true)
})
