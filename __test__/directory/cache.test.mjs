import assert from 'node:assert/strict'
import { spawn, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { captureDirectory, restoreDirectory } from 'turnkeep/snapshots'
import { TOKEN, assertNowhere, filesUnder, flipByte, inProcess, keyOf, linux, memoryStore, native } from './support.mjs'
import { pathsOf, readTree, setUp, tick, writeTree } from './support.mjs'

/** A snapshot, and how many files were read for it. */
async function capture(dir, options) {
  let read
  const onProgress = ({ phase, totalFiles }) => phase === 'store' && (read = totalFiles)
  const snapshot = await captureDirectory(dir, { ...options, onProgress })
  return { snapshot, read }
}

async function setUpCaptured(t, tree, options) {
  const setup = await setUp(t, tree)
  await tick()
  return { ...setup, first: await captureDirectory(setup.dir, { blobs: setup.blobs, ...options }) }
}

/** Rewrites a file in place, and gives it the modification time that it always has. */
function editKeepingMtime(path, content) {
  fs.writeFileSync(path, content, { flag: fs.existsSync(path) ? 'r+' : 'w' })
  fs.utimesSync(path, 1_700_000_000, 1_700_000_000)
}

test('reads only what changed, in this process or the next', native, async (t) => {
  const secrets = { TOKEN }
  const { dir, blobs, store, first } = await setUpCaptured(t, { a: 'a', 'b/c': `key=${TOKEN}`, d: 'd' }, { secrets })
  assert.deepEqual(await capture(dir, { blobs, secrets }), { snapshot: first, read: 0 })

  writeTree(dir, { a: 'edited' })
  const elsewhere = async (turnkeep, input) => {
    const counts = []
    const options = { secrets: input.secrets, onProgress: ({ totalFiles }) => counts.push(totalFiles) }
    await turnkeep.captureDirectory(input.dir, { blobs: await turnkeep.openBlobStore(input.store), ...options })
    return counts.at(-1)
  }
  assert.deepEqual(await inProcess(elsewhere, { dir, store, secrets }).ended, { status: 0, result: 1 })
})

test('sees an edit that keeps size and mtime, and so does a restore', native, async (t) => {
  const { dir, blobs } = await setUp(t)
  editKeepingMtime(join(dir, 'a'), 'one')
  await tick()
  const first = await captureDirectory(dir, { blobs })
  editKeepingMtime(join(dir, 'a'), 'two')
  assert.deepEqual((await restoreDirectory(dir, first, { blobs, dryRun: true })).written, ['a'])
  assert.equal((await captureDirectory(dir, { blobs })).files[0].blobKey, keyOf('two'))
})

async function assertSeesEveryEdit(dir, blobs) {
  for (let round = 100; round < 300; round++) {
    editKeepingMtime(join(dir, 'a'), `${round}`)
    assert.equal((await captureDirectory(dir, { blobs })).files[0].blobKey, keyOf(`${round}`))
  }
}

const needsPython = { skip: linux.skip || (spawnSync('python3', ['-V']).status !== 0 && 'needs Python to map a file') }

test('sees writes through a shared mapping, and so does a restore', needsPython, async (t) => {
  const { dir, blobs } = await setUp(t, { mapped: '0' })
  const source = `
import mmap, sys
with open(sys.argv[1], 'r+b') as file: mapping = mmap.mmap(file.fileno(), 0)
while byte := sys.stdin.buffer.read(1):
    mapping[:] = byte
    print(flush=True)`
  const writer = spawn('python3', ['-c', source, join(dir, 'mapped')], { stdio: ['pipe', 'pipe', 'inherit'] })
  t.after(() => writer.stdin.end())
  const write = async (byte) => {
    writer.stdin.write(byte)
    await once(writer.stdout, 'data')
    await tick()
  }
  // Only the first write to a page moves the file's times.
  await write('1')
  await captureDirectory(dir, { blobs })
  await write('2')
  const snapshot = await captureDirectory(dir, { blobs })
  assert.equal(snapshot.files[0].blobKey, keyOf('2'))
  await write('3')
  await restoreDirectory(dir, snapshot, { blobs })
  assert.deepEqual(readTree(dir), { mapped: '2' })
})

test('sees edits made in the same tick as a capture', native, async (t) => {
  const { dir, blobs } = await setUp(t)
  await assertSeesEveryEdit(dir, blobs)
})

test('works when the workspace is on another device than the cache', linux, async (t) => {
  const { blobs } = await setUp(t)
  const dir = fs.mkdtempSync('/dev/shm/turnkeep-')
  t.after(() => fs.rmSync(dir, { recursive: true }))
  writeTree(dir, { older: 'older' })
  await tick()
  await assertSeesEveryEdit(dir, blobs)
  assert.ok((await capture(dir, { blobs })).read <= 1)
})

test('sees names that come and go, even if the directory keeps its mtime', native, async (t) => {
  const { dir, blobs } = await setUp(t, { 'sub/0': '' })
  const hideChange = () => fs.utimesSync(join(dir, 'sub'), 1_700_000_000, 1_700_000_000)
  for (let round = 1; round < 60; round++) {
    if (round % 10 === 0) await tick()
    const before = await captureDirectory(dir, { blobs })
    fs.renameSync(join(dir, `sub/${round - 1}`), join(dir, `sub/${round}`))
    hideChange()
    assert.deepEqual((await restoreDirectory(dir, before, { blobs, dryRun: true })).removed, [`sub/${round}`])
    assert.deepEqual(pathsOf(await captureDirectory(dir, { blobs })), [`sub/${round}`])
  }
})

test('holds no secret that is in the name of an excluded file', native, async (t) => {
  const { dir, blobs, store } = await setUpCaptured(t, { [`.env.${TOKEN}`]: '' })
  await captureDirectory(dir, { blobs, secrets: { TOKEN } })
  assertNowhere(store, TOKEN)
})

test('sees files and directories that swap places', native, async (t) => {
  const { dir, blobs } = await setUp(t, { one: {}, two: {} })
  editKeepingMtime(join(dir, 'one/a'), '1')
  editKeepingMtime(join(dir, 'two/a'), '2')
  await tick()
  await captureDirectory(dir, { blobs })
  for (const [from, to] of [
    ['one', 'x'],
    ['two', 'one'],
    ['x', 'two'],
  ])
    fs.renameSync(join(dir, from), join(dir, to))
  const { files } = await captureDirectory(dir, { blobs })
  assert.deepEqual(
    files.map((entry) => entry.blobKey),
    [keyOf('2'), keyOf('1')],
  )
})

test('follows a change of secrets, of their names, or of policy', native, async (t) => {
  const { dir, blobs } = await setUpCaptured(t, { a: `${TOKEN} hunter2`, b: 'b' })
  const redact = ({ bytes }) => bytes.subarray(1)
  for (const options of [
    { secrets: { TOKEN } },
    { secrets: { RENAMED: TOKEN } },
    { secrets: { RENAMED: 'hunter2' } },
    { secrets: { RENAMED: 'hunter2', TOKEN } },
    {},
    { policy: { redact } },
    {},
    { ignore: ['a'] },
    { policy: { include: (path) => path === 'a' } },
    {},
  ]) {
    const uncached = await captureDirectory(dir, { blobs: memoryStore(), ...options })
    assert.deepEqual(await captureDirectory(dir, { blobs, ...options }), uncached)
  }
})

test('holds neither a secret, nor a quick hash of it or of its file', native, async (t) => {
  const { store } = await setUpCaptured(t, { a: 'password=hunter2' }, { secrets: { PASSWORD: 'hunter2' } })
  assert.equal(filesUnder(join(store, 'cache')).length, 1)
  for (const text of ['hunter2', 'password=hunter2']) {
    const digest = createHash('sha256').update(text).digest()
    for (const form of [text, digest, digest.toString('hex')]) assertNowhere(store, form)
  }
})

test('stores a blob again that was collected, damaged or lost since', native, async (t) => {
  const pack = (store) => filesUnder(join(store, 'packs'))[0]
  for (const lose of [
    ({ blobs }) => blobs.collectGarbage({ keep: [], graceMs: 0 }),
    ({ store }) => fs.rmSync(pack(store)),
    ({ store }) => fs.truncateSync(pack(store), 3),
    ({ blobs, store }) => {
      fs.truncateSync(pack(store), 3)
      return blobs.put('other', new Uint8Array(100))
    },
    ({ blobs, store }) => {
      flipByte(pack(store), -1)
      return blobs.verify()
    },
  ]) {
    const { dir, blobs, store, copy } = await setUpCaptured(t, { a: 'content' })
    await lose({ blobs, store })
    await restoreDirectory(copy, await captureDirectory(dir, { blobs }), { blobs })
    assert.deepEqual(readTree(copy), { a: 'content' })
  }
})

test('a damaged cache costs only a second reading', native, async (t) => {
  const { dir, blobs, store, first } = await setUpCaptured(t, { a: 'a', b: 'b' })
  const [cache] = filesUnder(join(store, 'cache'))
  for (const damage of [() => flipByte(cache, -30), () => fs.truncateSync(cache, 150), () => fs.rmSync(cache)]) {
    damage()
    assert.deepEqual(await capture(dir, { blobs }), { snapshot: first, read: 2 })
  }
})

test('another store gets a cache with cacheDir, and is still asked for each blob', native, async (t) => {
  const { root, dir } = await setUp(t, { a: 'a', b: 'b' })
  await tick()
  const blobs = memoryStore()
  const options = { blobs, cacheDir: join(root, 'new', 'cache') }
  const counts = [await capture(dir, options), await capture(dir, options), await capture(dir, { blobs })]
  assert.deepEqual(
    counts.map(({ read }) => read),
    [2, 0, 2],
  )

  blobs.contents.delete(keyOf('a'))
  const { snapshot, read } = await capture(dir, options)
  assert.deepEqual([read, pathsOf(snapshot), blobs.contents.has(keyOf('a'))], [1, ['a', 'b'], true])
})
