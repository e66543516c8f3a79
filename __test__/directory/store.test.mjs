import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { runInNewContext } from 'node:vm'
import { captureSandboxArtifacts, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'
import { scratchDirectory } from '../support/environment.mjs'
import { createRandom } from '../support/random.mjs'
import { MIB, bytesUnder, filesUnder, flipByte, inProcess, keyOf, native, posix } from './support.mjs'
import { readTree, setUp, snapshotError } from './support.mjs'

const bytes = (text) => new TextEncoder().encode(text)
const read = async (blobs, key) => {
  const blob = await blobs.get(key)
  return blob && Buffer.from(await blob.arrayBuffer())
}

test('gives back what was put, under any key and at any size', native, async (t) => {
  const { blobs, store } = await setUp(t)
  const bodies = [0, 1, MIB - 1, MIB, MIB + 1, 9 * MIB + 3].map((size) => randomBytes(size))
  const keys = bodies.flatMap((body) => [keyOf(body), keyOf(body, 'artifacts'), `../ 漢字\n\0${body.length}`])
  await Promise.all(keys.map((key, index) => blobs.put(key, bodies[Math.floor(index / 3)])))

  const reopened = await openBlobStore(store)
  for (const [index, key] of keys.entries()) {
    const body = bodies[Math.floor(index / 3)]
    assert.deepEqual(await reopened.head(key), { size: body.length })
    assert.ok(body.equals(await read(reopened, key)))
  }
  assert.deepEqual([await blobs.head('absent'), await blobs.get(keyOf('absent'))], [null, null])
  assert.deepEqual(await blobs.verify(), { ok: true, blobs: keys.length, corrupt: [], damagedRecords: 0 })
})

test('the last put of a key wins, and another handle sees it', native, async (t) => {
  const { blobs, store } = await setUp(t)
  const other = await openBlobStore(store)
  await Promise.all(Array.from({ length: 100 }, (_, index) => blobs.put('key', bytes(`${index}`))))
  assert.equal(`${await read(other, 'key')}`, '99')
  await other.put('key', bytes('later'))
  assert.equal(`${await read(blobs, 'key')}`, 'later')
})

test('compresses, and stores equal content once', native, async (t) => {
  const { blobs, store } = await setUp(t)
  const body = bytes('a line of text\n'.repeat(50_000))
  await blobs.put(keyOf(body), body)
  const size = bytesUnder(join(store, 'packs'))
  await blobs.put(keyOf(body), body)
  assert.ok(size < body.length / 100)
  assert.equal(bytesUnder(join(store, 'packs')), size)
})

test('refuses content that is not what its key says, and stores the rest of the batch', native, async (t) => {
  const { blobs } = await setUp(t)
  const [wrong, right] = [blobs.put(keyOf('a'), bytes('b')), blobs.put(keyOf('c'), bytes('c'))]
  await assert.rejects(wrong, snapshotError('INVALID_BLOB', new RegExp(keyOf('a'))))
  await right
  assert.deepEqual([await blobs.head(keyOf('a')), await blobs.head(keyOf('c'))], [null, { size: 1 }])
})

test('takes its copy of a body at once, from any kind of buffer', native, async (t) => {
  const { blobs } = await setUp(t)
  const shared = new Uint8Array(new SharedArrayBuffer(2)).fill(65)
  for (const body of [bytes('xAAx').subarray(1, 3), shared, runInNewContext('new Uint8Array([65, 65])')]) {
    const done = blobs.put('key', body)
    body.fill(0)
    await done
    assert.equal(`${await read(blobs, 'key')}`, 'AA')
  }
  const detached = new Uint8Array(2)
  structuredClone(detached.buffer, { transfer: [detached.buffer] })
  for (const body of [detached, 'text', [1], null]) await assert.rejects(blobs.put('key', body), TypeError)
  for (const key of ['', '\ud83d', 'k'.repeat(4097), 7, undefined])
    for (const call of [blobs.get, blobs.head, blobs.put]) await assert.rejects(call(key, bytes('a')), TypeError)
})

test('a damaged blob is named, never returned, and healed by a put', native, async (t) => {
  for (const key of [keyOf('some content'), 'named']) {
    const { blobs, store } = await setUp(t)
    await blobs.put(key, bytes('some content'))
    flipByte(filesUnder(join(store, 'packs'))[0], -1)
    assert.deepEqual(await blobs.verify(), { ok: false, blobs: 1, corrupt: [key], damagedRecords: 0 })
    await assert.rejects(blobs.get(key), snapshotError('INVALID_BLOB', new RegExp(key)))
    assert.equal(await blobs.head(key), null)
    await blobs.put(key, bytes('some content'))
    assert.equal((await blobs.verify()).ok, true)
  }
})

test('no damage to its files makes it give wrong content', native, async (t) => {
  const { blobs, store, copy } = await setUp(t)
  const random = createRandom()
  const contents = new Map(
    ['one', 'two '.repeat(99), ''].flatMap((text) => [
      [keyOf(text), text],
      [`k${text}`, text],
    ]),
  )
  for (const [key, text] of contents) await blobs.put(key, bytes(text))

  for (let round = 0; round < 60; round++) {
    fs.rmSync(copy, { recursive: true, force: true })
    fs.cpSync(store, copy, { recursive: true })
    const victim = random.pick([join(copy, 'index'), ...filesUnder(join(copy, 'packs'))])
    const position = 32 + random.below(fs.statSync(victim).size - 32)
    if (random.chance(0.5)) flipByte(victim, position)
    else fs.truncateSync(victim, position)

    const damaged = await openBlobStore(copy)
    for (const [key, text] of contents) {
      const content = await read(damaged, key).catch(({ code }) => assert.equal(code, 'SANDBOX_SNAPSHOT_INVALID_BLOB'))
      if (content) assert.equal(`${content}`, text)
      else await damaged.put(key, bytes(text))
    }
    await damaged.collectGarbage({ keep: [] })
    assert.deepEqual(await damaged.verify(), { ok: true, blobs: contents.size, corrupt: [], damagedRecords: 0 })
  }
})

test('refuses a store of a later version, and one that has lost its index', native, async (t) => {
  const { blobs, store } = await setUp(t)
  await blobs.put('key', bytes('content'))
  flipByte(join(store, 'index'), 16)
  await assert.rejects(openBlobStore(store), { code: 'TURNKEEP_UNKNOWN_VERSION', message: /version 84/ })
  fs.writeFileSync(join(store, 'index'), 'something else')
  await assert.rejects(openBlobStore(store), { code: 'TURNKEEP_NOT_A_STORE' })
  fs.rmSync(join(store, 'index'))
  await assert.rejects(openBlobStore(store), { code: 'TURNKEEP_NOT_A_STORE' })
  await assert.rejects(openBlobStore(join(store, 'lock', 'below')), { message: /lock/ })
  for (const path of ['', 'a\0b', undefined, 5]) await assert.rejects(openBlobStore(path), TypeError)
})

test('close waits for running calls, and refuses later ones', native, async (t) => {
  const { blobs, store } = await setUp(t)
  const running = blobs.put('key', bytes('content'))
  await Promise.all([blobs.close(), blobs.close()])
  assert.equal(`${await read(await openBlobStore(store), 'key')}`, 'content')
  await running
  for (const call of [blobs.get('key'), blobs.verify(), blobs.collectGarbage({ keep: [] })])
    await assert.rejects(call, { code: 'TURNKEEP_STORE_CLOSED' })
})

test('serves artifacts', native, async (t) => {
  const { blobs } = await setUp(t)
  await blobs.put('artifacts/run/a', bytes('report'))
  const record = { artifactId: 'a', runId: 'run', threadId: 't', name: 'a', mimeType: 'text/plain', createdAt: 1 }
  const [artifact] = await captureSandboxArtifacts({ blobs, artifacts: { listForThread: async () => [record] } }, 't')
  assert.equal(`${await read(blobs, artifact.blobKey)}`, 'report')
})

test('several processes create, write and collect one store at once', native, async (t) => {
  const store = join(scratchDirectory(t), 'new', 'store')
  const write = async ({ openBlobStore: open }, { store: path, writer }) => {
    const blobs = await open(path)
    for (let index = 0; index < 40; index++) {
      await blobs.put(`${writer}/${index % 20}`, Buffer.from(`${writer} wrote ${index}`))
      if (index % 7 === 0) await blobs.collectGarbage({ keep: [], graceMs: 0 })
    }
  }
  const writers = [0, 1, 2]
  const outcomes = await Promise.all(writers.map((writer) => inProcess(write, { store, writer }).ended))
  assert.deepEqual(outcomes, [{ status: 0 }, { status: 0 }, { status: 0 }])

  const blobs = await openBlobStore(store)
  for (const writer of writers)
    for (let index = 20; index < 40; index++)
      assert.equal(`${await read(blobs, `${writer}/${index % 20}`)}`, `${writer} wrote ${index}`)
})

test('reads a store and a snapshot that version 1 wrote', posix, async (t) => {
  const root = scratchDirectory(t)
  fs.cpSync(new URL('fixtures/version-1', import.meta.url), root, { recursive: true })
  const snapshot = JSON.parse(fs.readFileSync(join(root, 'snapshot.json'), 'utf8'))
  const blobs = await openBlobStore(join(root, 'store'))
  assert.deepEqual(await blobs.verify(), { ok: true, blobs: 7, corrupt: [], damagedRecords: 0 })
  assert.equal(`${await read(blobs, 'notes/greeting')}`, 'hello again')
  assert.equal(`${await read(blobs, keyOf('report', 'artifacts'))}`, 'report')

  await restoreDirectory(join(root, 'copy'), snapshot, { blobs, secrets: { TOKEN: 'fixture-token-value' } })
  assert.deepEqual(readTree(join(root, 'copy')), {
    '.gitignore': '*.log\n',
    'bin/run': { content: '#!/bin/sh\n', mode: 0o755 },
    config: `plain=fixture-token-value\nbasic=${btoa('u:fixture-token-value')}\n`,
    empty: {},
    latest: { link: 'bin/run' },
    'two-blocks': keyOf('ab'.repeat(600_000)),
  })
})

test('refuses a body over 2 GiB, and stores nothing', native, async (t) => {
  const { blobs } = await setUp(t)
  // Never touched, so it takes no memory.
  const body = new Uint8Array(2048 * MIB + 1)
  await assert.rejects(blobs.put('huge', body), { name: 'RangeError', message: /'huge' is over the limit/ })
  assert.equal(await blobs.head('huge'), null)
})
