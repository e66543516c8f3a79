// Random trees, with calls that settle in a random order, against a model of one call at a time.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'

import { captureSandboxFiles, restoreSandboxFiles } from 'turnkeep/snapshots'

import { createRandom } from '../support/random.mjs'
import { memoryHandle } from './support/memory-handle.mjs'
import { intercept, memoryStore } from './support/stores.mjs'

const random = createRandom()
const policy = { exclude: (path) => path.endsWith('hidden') }
const isHidden = (path) => path.includes('hidden')

function randomTree(prefix = '', tree = {}) {
  for (const name of ['b', 'a', 'a.b', 'é', 'hidden'].filter(() => random.chance(0.55))) {
    if (prefix.length < 7 && random.chance(0.5))
      randomTree(`${prefix}${name}/`, Object.assign(tree, { [`${prefix}${name}/`]: '' }))
    else tree[prefix + name] = random.pick(['', 'x', 'y', 'xyz'])
  }
  return tree
}

const filesOf = (tree, wanted) => Object.fromEntries(Object.entries(tree).filter(([path]) => wanted(path)))

/** Delays every call at random, counts those running, and fails the ones that `errorFor` gives an error. */
function unsteady(memory, store, errorFor = () => undefined) {
  const counts = { running: 0, most: 0, calls: 0 }
  const around = async (call, method, subject) => {
    const error = errorFor(method, subject, counts.calls++)
    counts.most = Math.max(counts.most, ++counts.running)
    for (let turns = random.below(4); turns > 0; turns--) await setImmediate()
    counts.running--
    if (error) throw error
    return call()
  }
  return { counts, handle: { fs: intercept(memory.fs, around) }, bundle: { blobs: intercept(store, around) } }
}

test('a restore gives the captured tree, and keeps everything hidden', async () => {
  let restored = 0
  for (let round = 0; round < 150; round++) {
    const [source, target, store] = [memoryHandle(randomTree()), memoryHandle(randomTree()), memoryStore()]
    const before = target.tree()
    const from = unsteady(source, store)
    const snapshot = await captureSandboxFiles(from.handle, from.bundle, policy)
    const to = unsteady(target, store)
    const restoring = restoreSandboxFiles(to.handle, to.bundle, snapshot, policy)

    const files = filesOf(source.tree(), (path) => !isHidden(path) && !path.endsWith('/'))
    const hidden = filesOf(before, isHidden)
    if (Object.keys(files).some((file) => Object.keys(hidden).some((path) => path.startsWith(`${file}/`)))) {
      await assert.rejects(restoring, { code: 'SANDBOX_SNAPSHOT_INVALID_PATH' })
      assert.deepEqual(target.tree(), before)
      continue
    }
    await restoring
    const directories = Object.keys(source.tree()).map((path) => [path.split('hidden')[0].replace(/[^/]*$/, ''), ''])
    assert.deepEqual(target.tree(), memoryHandle({ ...Object.fromEntries(directories), ...files, ...hidden }).tree())
    restored++
  }
  assert.ok(restored > 50)
})

test('of several failures, the one that a walk in listing order meets first is reported', async () => {
  let failed = 0
  for (let round = 0; round < 150; round++) {
    const memory = memoryHandle(randomTree())
    const order = []
    const walk = async (path) => {
      const { type } = await memory.fs.lstat(path)
      order.push(`lstat ${path}`, `${type === 'dir' ? 'list' : 'readBytes'} ${path}`)
      if (type === 'dir')
        for (const child of await memory.fs.list(path)) if (!isHidden(child.path)) await walk(child.path)
    }
    await walk('/workspace')
    const failing = order.filter(() => random.chance(0.15))
    if (failing.length === 0) continue
    const errorFor = (method, path) => failing.includes(`${method} ${path}`) && new Error(`${method} ${path}`)
    const { handle, bundle, counts } = unsteady(memory, memoryStore(), errorFor)
    await assert.rejects(captureSandboxFiles(handle, bundle, policy), { message: failing[0] })
    assert.equal(counts.running, 0)
    failed++
  }
  assert.ok(failed > 50)
})

test('a failure at any step is passed on with no call left running, and a second try succeeds', async () => {
  const tree = { 'a/b/c': '1', 'a/d': '22', 'e/': '', f: '1', g: '333' }
  const stale = { a: '', 'f/x': '', 'h/i': '', g: '' }
  const error = new Error('injected')
  for (let step = 0, isPastTheEnd = false; !isPastTheEnd; step++) {
    const [source, target, store] = [memoryHandle(tree), memoryHandle(stale), memoryStore()]
    let calls = 0
    const errorFor = () => calls++ === step && error
    const [from, to] = [unsteady(source, store, errorFor), unsteady(target, store, errorFor)]
    const copy = async () =>
      restoreSandboxFiles(to.handle, to.bundle, await captureSandboxFiles(from.handle, from.bundle))
    const outcome = await copy().catch((thrown) => thrown)
    isPastTheEnd = calls <= step
    assert.equal(outcome, isPastTheEnd ? undefined : error)
    assert.equal(from.counts.running + to.counts.running, 0)
    if (outcome) await copy()
    assert.deepEqual(target.tree(), tree)
  }
})

test('sixteen calls run at once, and no more', async () => {
  const tree = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`${index % 7}/${index}`, `${index}`]))
  const store = memoryStore()
  const [from, to] = [unsteady(memoryHandle(tree), store), unsteady(memoryHandle(), store)]
  await restoreSandboxFiles(to.handle, to.bundle, await captureSandboxFiles(from.handle, from.bundle))
  assert.deepEqual([from.counts.most, to.counts.most], [16, 16])
})
