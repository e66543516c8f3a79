import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { rmSync } from 'node:fs'
import { join } from 'node:path'

import { captureDirectory, captureSandboxFiles, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'

import { writeTree } from '../../__test__/directory/support.mjs'
import { diskHandle } from '../../__test__/snapshots/support/disk-handle.mjs'
import { keyOf, memoryStore } from '../../__test__/snapshots/support/stores.mjs'
import { skipOnWasm } from '../../__test__/support/environment.mjs'
import { TREES, scratchDirectory } from '../inputs.mjs'
import { compareWithGit } from '../support/directory-cases.mjs'
import { copyPlainly, loadOriginal, longestStall, makeSecrets } from '../support/snapshots-inputs.mjs'

export const title = 'Directory snapshots and the embedded store: other shapes and sizes'

const secrets = makeSecrets(8)
const treeOf = (length, entry) => Object.fromEntries(Array.from({ length }, (_, index) => entry(index)))
const tinyFiles = (count) => treeOf(count, (index) => [`d${Math.floor(index / 100)}/f${index}`, `file ${index}`])
const freshStore = () => openBlobStore(scratchDirectory())

const SHAPES = {
  '10 files': () => tinyFiles(10),
  '10,000 tiny files': () => tinyFiles(10_000),
  'a tree 200 levels deep': () => treeOf(1000, (index) => [`${'d/'.repeat(index / 5)}f${index}`, `file ${index}`]),
  '100 MB of incompressible media': () => ({
    ...treeOf(25, (index) => [`clip${index}`, randomBytes(4e6)]),
    notes: 'notes',
  }),
}

/** Beside the original, which reads the same directory through a handle. */
async function options(bench) {
  const original = await loadOriginal(bench)
  let dir
  const passThrough = ({ bytes }) => bytes
  for (const [label, { policy, count = 8, isEmbedded }] of Object.entries({
    'into a store in memory': {},
    'with 1 secret': { count: 1 },
    'with include and exclude callbacks': { policy: { include: () => true, exclude: () => false } },
    'with a redact callback': { policy: { redact: passThrough } },
    'into the embedded store': { isEmbedded: true },
  })) {
    const name = `capture ${TREES.at(-1).name} ${label}`
    if (!bench.wants(name)) continue
    dir ??= copyPlainly(TREES.at(-1).path, scratchDirectory())
    const given = makeSecrets(count)
    await bench.job({
      name,
      rounds: 3,
      before: () => (isEmbedded ? freshStore() : memoryStore()),
      ours: async (blobs) => (await captureDirectory(dir, { blobs, policy, secrets: given })).files,
      peer:
        original &&
        (async (blobs) => (await original.captureSandboxFiles(diskHandle(dir), { blobs }, policy, given)).files),
    })
  }
  for (const [name, capture] of Object.entries({
    'with 1,000 secrets': (blobs, path) => captureDirectory(path, { blobs, secrets: makeSecrets(1000) }),
    'through a handle into the embedded store': (blobs, path) =>
      captureSandboxFiles(diskHandle(path), { blobs }, undefined, secrets),
  }))
    await bench.job({
      name: `capture ${TREES.at(-1).name} ${name}`,
      rounds: 3,
      before() {
        dir ??= copyPlainly(TREES.at(-1).path, scratchDirectory())
        return freshStore()
      },
      ours: (blobs) => capture(blobs, dir),
    })
}

async function storeCalls(bench) {
  for (const [label, size, count] of [
    ['1 KB', 1000, 1000],
    ['32 MB', 32e6, 1],
  ]) {
    const contents = Array.from({ length: count }, () => randomBytes(size))
    const keys = contents.map((content) => keyOf(content))
    const blobs = await freshStore()
    await Promise.all(keys.map((key, index) => blobs.put(key, contents[index])))
    const calls = {
      put: (store, index) => store.put(keys[index], contents[index]),
      head: (_, index) => blobs.head(keys[index]),
      get: (_, index) => blobs.get(keys[index]),
    }
    for (const [method, call] of Object.entries(calls)) {
      const spec = { operations: count, before: freshStore }
      await bench.job({
        name: `store.${method}, ${label}, one call at a time`,
        ...spec,
        async ours(store) {
          for (const index of keys.keys()) await call(store, index)
        },
      })
      if (count === 1) continue
      const ours = (store) => Promise.all(keys.map((_, index) => call(store, index)))
      await bench.job({
        name: `store.${method}, ${label}, ${count.toLocaleString('en-US')} calls at once`,
        ...spec,
        ours,
      })
    }
  }
}

async function atScale(bench, count) {
  const label = `${count.toLocaleString('en-US')} files`
  const names = [
    'longest event-loop stall to capture, restore and collect',
    'open a store',
    'verify a store',
    'collect half of a store',
    'capture with nothing changed',
  ].map((name) => `${name}: ${label}`)
  if (!names.some(bench.wants)) return
  const root = scratchDirectory()
  const [dir, store] = [join(root, 'workspace'), join(root, 'store')]
  writeTree(dir, tinyFiles(count))
  const blobs = await openBlobStore(store)
  let snapshot
  globalThis.gc()
  const stall = await longestStall(async () => {
    snapshot = await captureDirectory(dir, { blobs, secrets })
    assert.equal((await restoreDirectory(join(root, 'copy'), snapshot, { blobs, secrets })).written.length, count)
    await blobs.collectGarbage({ keep: [snapshot] })
  })
  bench.figure({ name: names[0], value: stall, unit: 'ms', target: { atMost: 20 } })
  await bench.job({ name: names[1], ours: () => openBlobStore(store) })
  await bench.job({ name: names[2], ours: () => blobs.verify() })
  const capture = () => captureDirectory(dir, { blobs, secrets })
  const keep = [{ files: snapshot.files.slice(count / 2) }]
  await bench.job({
    name: names[3],
    rounds: 3,
    before: capture,
    ours: () => blobs.collectGarbage({ keep, graceMs: 0 }),
  })
  await bench.job({ name: names[4], ours: capture })
  rmSync(root, { recursive: true })
}

export default async function (bench) {
  if (skipOnWasm) return
  for (const [name, makeTree] of Object.entries(SHAPES))
    await compareWithGit(bench, name, (dir) => writeTree(dir, makeTree()), { rounds: 3 })
  await options(bench)
  await storeCalls(bench)
  for (const count of [10_000, 100_000]) await atScale(bench, count)
}
