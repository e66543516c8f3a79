import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

import * as ours from 'turnkeep/snapshots'

import { diskHandle, plant, survey } from '../../__test__/snapshots/support/disk-handle.mjs'
import { memoryHandle } from '../../__test__/snapshots/support/memory-handle.mjs'
import { intercept, keyOf, memoryStore } from '../../__test__/snapshots/support/stores.mjs'
import { TREES, scratchDirectory } from '../inputs.mjs'
import {
  copyPlainly,
  listFiles,
  loadOriginal,
  longestStall,
  makeSecrets,
  realBytes,
  sides,
} from '../support/snapshots-inputs.mjs'

export const title = 'Snapshots through a sandbox handle'

const MB = 1e6
const secrets = makeSecrets(8)

async function capture(module, handle) {
  const blobs = memoryStore()
  return { ...(await module.captureSandboxFiles(handle, { blobs }, undefined, secrets)), blobs }
}

function sameCapture(left, right) {
  assert.deepEqual(left.files, right.files)
  assert.equal(left.blobs.values.size, right.blobs.values.size)
  for (const [key, bytes] of left.blobs.values) assert.equal(Buffer.compare(bytes, right.blobs.values.get(key)), 0)
}

async function repository(bench, original, tree) {
  const directory = copyPlainly(tree.path, scratchDirectory())
  plant(directory, { 'deploy.log': Object.values(secrets).join(' ') })
  const handle = diskHandle(directory)
  const snapshot = await capture(ours, handle)
  const size = snapshot.files.reduce((total, entry) => total + (entry.size ?? 0), 0)
  const label = `${tree.name} (${snapshot.files.length.toLocaleString('en-US')} files, ${Math.round(size / MB)} MB)`

  await bench.job({
    name: `capture ${label}, 8 secrets`,
    ...sides(original, (module) => capture(module, handle)),
    check: sameCapture,
    target: { times: 5 },
  })

  const slow = { fs: intercept(handle.fs, (call) => setTimeout(2).then(call)) }
  await bench.job({
    name: `capture ${tree.name} through a handle that takes 2 ms a call`,
    ...sides(original, (module) => capture(module, slow)),
    check: sameCapture,
    rounds: 1,
    target: { times: 12 },
  })

  const targets = scratchDirectory()
  let round = 0
  await bench.job({
    name: `restore ${tree.name} into an empty workspace`,
    before: () => mkdirSync(join(targets, `${round++}`), { recursive: true }),
    ...sides(original, (module, target) =>
      module.restoreSandboxFiles(diskHandle(target), snapshot, snapshot).then(() => target),
    ),
    check: (left, right) => assert.deepEqual(survey(left), survey(right)),
    target: { times: 3 },
  })
  rmSync(targets, { recursive: true })
}

async function largeFile(bench, original, content) {
  const handle = diskHandle(plant(scratchDirectory(), { large: content }))
  await bench.job({
    name: 'capture one 64 MB file, 8 secrets',
    ...sides(original, (module) => capture(module, handle)),
    check: sameCapture,
    target: { times: 10 },
  })
}

/** The cost of redaction is what it adds to a capture of files small enough to stay on the JavaScript thread. */
async function redaction(bench, content) {
  const name = 'redaction with 100 secrets and their encoded forms, one core'
  if (!bench.wants(name)) return
  const file = (_, index) => content.subarray(index * 100_000, (index + 1) * 100_000)
  const handle = memoryHandle({ ...Array.from({ length: content.length / 100_000 }, file) })
  const best = [Infinity, Infinity]
  for (let round = 0; round < 12; round++)
    for (const [index, values] of [{}, makeSecrets(100)].entries()) {
      globalThis.gc()
      const start = performance.now()
      await ours.captureSandboxFiles(handle, { blobs: { head: async () => true } }, undefined, values)
      best[index] = Math.min(best[index], performance.now() - start)
    }
  bench.figure({ name, value: content.length / MB / (best[1] - best[0]), unit: 'GB/s', target: { atLeast: 4 } })
}

/** The stores here hand over what they hold without a copy, so that the stalls are the module's own. */
async function stalls(bench, original, content) {
  const wide = () => Object.fromEntries(Array.from({ length: 130_000 }, (_, index) => [`wide/${index}`, `${index}`]))
  for (const [label, makeTree, peer] of [
    ['one 64 MB file', () => ({ large: content }), original],
    ['a directory of 130,000 files', wide, undefined],
  ]) {
    const name = `longest event-loop stall to capture and restore ${label}`
    if (!bench.wants(name)) continue
    const source = memoryHandle(makeTree())
    const listings = new Map()
    for (const path of ['/workspace', ...(makeTree === wide ? ['/workspace/wide'] : [])])
      listings.set(path, await source.fs.list(path))
    const handle = { fs: { ...source.fs, list: async (path) => listings.get(path) } }
    const measure = async (module) => {
      const store = memoryStore()
      const blobs = { ...store, get: async (key) => ({ arrayBuffer: async () => store.values.get(key).buffer }) }
      const target = memoryHandle()
      globalThis.gc()
      return longestStall(async () => {
        const snapshot = await module.captureSandboxFiles(handle, { blobs }, undefined, secrets)
        await module.restoreSandboxFiles(target, { blobs }, snapshot)
        await module.restoreSandboxFiles(handle, { blobs }, snapshot)
      })
    }
    const longest = [await measure(ours), await measure(ours), await measure(ours)].sort((left, right) => left - right)
    bench.figure({ name, value: longest[1], unit: 'ms', peer: peer && (await measure(peer)), target: { atMost: 20 } })
  }
}

function restoreMemory(bench, original, content) {
  const name = 'peak memory to restore 500 MB in files of up to 2 MB'
  if (!bench.wants(name)) return
  const [blobs, work] = [scratchDirectory(), scratchDirectory()]
  const files = []
  for (let total = 0; total < 500 * MB; total += files.at(-1).size) {
    const start = files.length * 997
    const bytes = content.subarray(start, start + (2048 << (files.length % 11)))
    files.push({
      path: `${files.length % 40}/${files.length}`,
      kind: 'file',
      blobKey: keyOf(bytes),
      size: bytes.length,
    })
    writeFileSync(join(blobs, basename(keyOf(bytes))), bytes)
  }
  writeFileSync(join(work, 'manifest'), JSON.stringify({ files }))
  const script = fileURLToPath(new URL('../support/snapshots-memory.mjs', import.meta.url))
  const measure = (side) => {
    mkdirSync(join(work, side))
    const peak = Number(execFileSync(process.execPath, [script, side, join(work, 'manifest'), blobs, join(work, side)]))
    assert.equal(listFiles(join(work, side)).length, files.length)
    rmSync(join(work, side), { recursive: true })
    return peak
  }
  bench.figure({ name, value: measure('ours'), unit: 'MB', peer: original && measure('peer'), target: { atMost: 200 } })
}

export default async function run(bench) {
  const original = await loadOriginal(bench)
  await repository(bench, original, TREES[0])
  const content = realBytes(TREES[0].path, 64 * MB)
  await largeFile(bench, original, content)
  await redaction(bench, content)
  await stalls(bench, original, content)
  restoreMemory(bench, original, content)
}
