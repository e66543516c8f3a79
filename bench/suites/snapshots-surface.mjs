// Every function on a small input and a large one. The handle and the store are in memory, so the time is the module's.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'

import * as ours from 'turnkeep/snapshots'

import { memoryHandle } from '../../__test__/snapshots/support/memory-handle.mjs'
import { memoryStore, storedEntry } from '../../__test__/snapshots/support/stores.mjs'
import { TREES } from '../inputs.mjs'
import { loadOriginal, makeSecrets, realBytes, sides } from '../support/snapshots-inputs.mjs'

export const title = 'Snapshots through a sandbox handle: every function'

const treeOf = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)))
const tinyFiles = (count) =>
  treeOf(count, (index) => [`pkg${index % 50}/src/file${index}.ts`, `export const n = ${index}`])
const callbacks = { include: (path) => path.endsWith('.ts'), exclude: (path) => path.startsWith('pkg7/') }

/** Runs a job that is too short to time alone `times` times over. */
const repeat = (times, job) => async (module) => {
  let result
  for (let round = 0; round < times; round++) result = await job(module)
  return result
}

function policies(bench, original) {
  const hashes = ['a1', 'b2']
  const supplied = hashes.map((workspaceHash) => ({ workspaceHash, include: callbacks.include }))
  const paths = ['packages/app/src/routes/index.ts', 'packages/app/node_modules']
  const excluding = (module) => {
    const { exclude } = module.defaultSandboxSnapshotPolicy('a1')
    return (index) => exclude(paths[index & 1], 'file')
  }
  const calls = [
    ['defaultSandboxSnapshotPolicy', 2, (module) => (index) => module.defaultSandboxSnapshotPolicy(hashes[index & 1])],
    [
      'resolveSandboxSnapshotPolicy',
      2,
      (module) => (index) => module.resolveSandboxSnapshotPolicy(supplied[index & 1]),
    ],
    ["the default policy's exclude", 0.5, excluding],
    [
      'new SandboxSnapshotError',
      2,
      (module) => () => new module.SandboxSnapshotError('SANDBOX_SNAPSHOT_MISSING_BLOB', 'gone'),
    ],
  ]
  const check = (left, right) => assert.deepEqual(JSON.parse(JSON.stringify(left)), JSON.parse(JSON.stringify(right)))
  for (const [name, extraMicros, callOn] of calls)
    bench.call({ name, ours: callOn(ours), peer: original && callOn(original), check, target: { extraMicros } })
}

async function captures(bench, original, text) {
  const slices = (count, size) =>
    treeOf(count, (index) => [`f${index}`, text.subarray(index * size, (index + 1) * size)])
  const cases = [
    ['an empty workspace, 500 times', () => ({}), { times: 500 }],
    ['one small file, 500 times', () => tinyFiles(1), { times: 500 }],
    ['ten 4 KB files with 8 secrets, 100 times', () => slices(10, 4000), { times: 100, secrets: makeSecrets(8) }],
    ['10,000 tiny files', () => tinyFiles(10_000)],
    ['100,000 tiny files', () => tinyFiles(100_000), { rounds: 1 }],
    ['10,000 tiny files under include and exclude callbacks', () => tinyFiles(10_000), { policy: callbacks }],
    ['16 MB under a redact callback', () => slices(1000, 16_000), { policy: { redact: ({ bytes }) => bytes } }],
    ['a tree 500 levels deep', () => treeOf(500, (depth) => [`${'d/'.repeat(depth)}f`, `${depth}`])],
    [
      '32 MB of incompressible media, no secrets',
      () => treeOf(8, (index) => [`${index}.mp4`, new Uint8Array(randomBytes(4e6))]),
    ],
    ['16 MB with 1 secret', () => slices(1000, 16_000), { secrets: makeSecrets(1) }],
    ['400 KB with 1,000 secrets', () => slices(25, 16_000), { secrets: makeSecrets(1000), rounds: 1 }],
    ['4 MB with a 3-byte secret', () => slices(250, 16_000), { secrets: { SHORT: 'the' } }],
    [
      '1 MB that a 500-byte secret nearly matches throughout',
      () => ({ a: 'a'.repeat(1e6) }),
      { secrets: { NEAR: `${'a'.repeat(250)}b${'a'.repeat(249)}` }, rounds: 1 },
    ],
  ]
  for (const [label, makeTree, { times = 1, policy, secrets, rounds } = {}] of cases) {
    const name = `capture ${label}`
    if (!bench.wants(name)) continue
    const handle = memoryHandle(makeTree())
    const capture = (module) => module.captureSandboxFiles(handle, { blobs: memoryStore() }, policy, secrets)
    await bench.job({ name, rounds, ...sides(original, repeat(times, capture)) })
  }
}

async function restores(bench, original, text) {
  const cases = [
    ['one small file, 500 times', () => tinyFiles(1), { times: 500 }],
    ['10,000 tiny files', () => tinyFiles(10_000)],
    ['5,000 tiny files over themselves', () => tinyFiles(5000), { over: () => tinyFiles(5000), rounds: 3 }],
    ['one file over 5,000 others', () => ({ a: '' }), { over: () => tinyFiles(5000), rounds: 3 }],
    ['10,000 tiny files under include and exclude callbacks', () => tinyFiles(10_000), { policy: callbacks }],
    ['a tree 500 levels deep', () => treeOf(500, (depth) => [`${'d/'.repeat(depth)}f`, `${depth}`]), { rounds: 1 }],
    ['one 32 MB file', () => ({ a: text })],
  ]
  for (const [label, makeTree, { times = 1, over, policy, rounds } = {}] of cases) {
    const name = `restore ${label}`
    if (!bench.wants(name)) continue
    const blobs = memoryStore()
    const snapshot = await ours.captureSandboxFiles(memoryHandle(makeTree()), { blobs }, policy)
    const restore = async (module, handles) => {
      for (const handle of handles) await module.restoreSandboxFiles(handle, { blobs }, snapshot, policy)
      return handles[0]
    }
    const before = () => Array.from({ length: times }, () => memoryHandle(over?.()))
    const check = (left, right) => assert.deepEqual(left.tree(), right.tree())
    await bench.job({ name, rounds, before, check, ...sides(original, restore) })
  }
}

async function artifacts(bench, original, text) {
  const secrets = makeSecrets(8)
  for (const [name, count, times] of [
    ['capture one 4 KB artifact with 8 secrets, 200 times', 1, 200],
    ['capture 5,000 artifacts of 4 KB with 8 secrets', 5000, 1],
  ]) {
    const record = (_, index) => ({
      artifactId: `a${index}`,
      runId: 'r',
      name: `report ${index}`,
      mimeType: 'text/plain',
      createdAt: index % 97,
    })
    const records = Array.from({ length: count }, record)
    const sources = records.map(({ artifactId }, index) => [
      `artifacts/r/${artifactId}`,
      text.subarray(index * 4000, (index + 1) * 4000),
    ])
    const capture = (module) => {
      const blobs = memoryStore()
      for (const [key, bytes] of sources) blobs.values.set(key, bytes)
      return module.captureSandboxArtifacts({ blobs, artifacts: { listForThread: async () => records } }, 't', secrets)
    }
    await bench.job({ name, ...sides(original, repeat(times, capture)) })
  }
}

async function diffs(bench) {
  for (const count of [10, 10_000, 100_000]) {
    const name = `diffSnapshots of ${count.toLocaleString('en-US')} entries`
    if (!bench.wants(name)) continue
    const blobs = memoryStore()
    const files = Object.entries(tinyFiles(count)).map(([path, content]) => storedEntry(blobs, path, content))
    const [before, after] = [{ files }, { files: files.with(3, storedEntry(blobs, 'new', '')) }]
    await bench[count < 100 ? 'call' : 'job']({ name, ours: () => ours.diffSnapshots(before, after) })
  }
}

export default async function run(bench) {
  const original = await loadOriginal(bench)
  const text = new Uint8Array(realBytes(TREES[0].path, 32e6))
  policies(bench, original)
  await captures(bench, original, text)
  await restores(bench, original, text)
  await artifacts(bench, original, text)
  await diffs(bench)
}
