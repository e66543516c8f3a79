import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { captureDirectory, restoreDirectory } from 'turnkeep/snapshots'
import { MIB, TOKEN, assertNowhere, atPhase, filesUnder, inProcess, keyOf, memoryStore, native } from './support.mjs'
import { posix, readTree, setUp, snapshotError, writeTree } from './support.mjs'

const STREAMING = Symbol.for('turnkeep.snapshots.streaming')
const KILL_DELAYS_MS = [0, 1, 3, 6, 12, 25]
const manyFiles = (label) =>
  Object.fromEntries(
    Array.from({ length: 300 }, (_, index) => [`d${index % 7}/f${index}`, `${label} ${index} ${TOKEN}`]),
  )

/** Captures, or restores if there is a snapshot, and says when it reaches `phase`. */
async function announcingJob(turnkeep, { dir, store, snapshotPath, secrets, phase }) {
  const { readFileSync, writeSync } = await import('node:fs')
  const onProgress = (progress) => progress.phase === phase && writeSync(1, 'now\n')
  const options = { blobs: await turnkeep.openBlobStore(store), secrets, onProgress }
  if (snapshotPath) await turnkeep.restoreDirectory(dir, JSON.parse(readFileSync(snapshotPath)), options)
  else await turnkeep.captureDirectory(dir, options)
}

async function killAfter({ child, firstOutput, ended }, delay) {
  await firstOutput
  if (delay > 0) await sleep(delay)
  child.kill('SIGKILL')
  await ended
}

test('a capture that is killed at any point leaves a sound store', native, async (t) => {
  const { dir, blobs, store, copy } = await setUp(t)
  const secrets = { TOKEN }
  for (const delay of KILL_DELAYS_MS) {
    writeTree(dir, { ...manyFiles(delay), large: randomBytes(3 * MIB) })
    await killAfter(inProcess(announcingJob, { dir, store, secrets, phase: 'store' }), delay)
    assert.equal((await blobs.verify()).ok, true)
    await restoreDirectory(copy, await captureDirectory(dir, { blobs, secrets }), { blobs, secrets })
    assert.deepEqual(readTree(copy), readTree(dir))
  }
  assertNowhere(store, TOKEN)
})

test('a put or collection that is killed loses nothing that had resolved', native, async (t) => {
  const { blobs, store } = await setUp(t)
  const churn = async (turnkeep, input) => {
    const own = await turnkeep.openBlobStore(input.store)
    await own.put(`resolved ${input.delay}`, Buffer.from('kept'))
    console.log('now')
    for (let round = 0; round < 10_000; round++) {
      await own.put('churn', Buffer.alloc(100_000, round))
      await own.collectGarbage({ keep: [], graceMs: 0 })
    }
  }
  for (const [index, delay] of KILL_DELAYS_MS.entries()) {
    await killAfter(inProcess(churn, { store, delay }), delay)
    assert.equal((await blobs.verify()).ok, true)
    for (const earlier of KILL_DELAYS_MS.slice(0, index + 1)) assert.ok(await blobs.get(`resolved ${earlier}`))
  }
})

test(
  'a restore that is killed at any point is finished by the next, with no temporary file left',
  native,
  async (t) => {
    const large = Buffer.concat([Buffer.from(TOKEN), randomBytes(9 * MIB)])
    const { root, dir, blobs, store } = await setUp(t, { ...manyFiles('old'), '.gitignore': '.*-tmp-*\n', a: large })
    const secrets = { TOKEN }
    const snapshot = await captureDirectory(dir, { blobs, secrets, gitignore: true })
    const [snapshotPath, wanted] = [join(root, 'snapshot.json'), readTree(dir)]
    fs.writeFileSync(snapshotPath, JSON.stringify(snapshot))

    for (const delay of KILL_DELAYS_MS) {
      writeTree(dir, { ...manyFiles('new'), a: 'new', 'junk/a': 'j' })
      await killAfter(inProcess(announcingJob, { dir, store, snapshotPath, secrets, phase: 'write' }), delay)
      for (const path of filesUnder(dir).filter((name) => name.includes('.turnkeep-tmp-')))
        assert.ok(!fs.readFileSync(path).includes(TOKEN))
      assert.deepEqual((await restoreDirectory(dir, snapshot, { blobs, secrets })).unfilled, [])
      assert.deepEqual(readTree(dir), wanted)
    }
  },
)

test('a leftover temporary file is never captured, and goes whatever the policy', native, async (t) => {
  const { dir, blobs } = await setUp(t, { 'a.ts': 'a', '.turnkeep-tmp-0123456789abcdef': 'half' })
  assert.equal((await captureDirectory(dir, { blobs })).files.length, 1)
  const options = { blobs, policy: { include: (path) => path.endsWith('.ts') } }
  assert.deepEqual((await restoreDirectory(dir, await captureDirectory(dir, options), options)).removed, [])
  assert.deepEqual(readTree(dir), { 'a.ts': 'a' })
})

/** Fails a put, a capture and a restore on `disk` for want of space, then shows that both still work. */
async function runOutOfSpace(turnkeep, { dir, disk, store, snapshot }) {
  const { readFileSync, readdirSync, writeFileSync, mkdirSync } = await import('node:fs')
  const [roomy, cramped] = [await turnkeep.openBlobStore(store), await turnkeep.openBlobStore(`${disk}/store`)]
  await cramped.put('before', Buffer.from('before'))
  mkdirSync(`${disk}/workspace`)
  writeFileSync(`${disk}/workspace/large`, 'live')
  const codes = []
  for (const attempt of [
    () => cramped.put('large', readFileSync(`${dir}/large`)),
    () => turnkeep.captureDirectory(dir, { blobs: cramped }),
    () => turnkeep.restoreDirectory(`${disk}/workspace`, snapshot, { blobs: roomy }),
  ])
    codes.push(await attempt().catch(({ code }) => code))
  const { files } = await turnkeep.captureDirectory(`${disk}/workspace`, { blobs: cramped })
  return { codes, names: readdirSync(`${disk}/workspace`), size: files[0].size, ...(await cramped.verify()) }
}

const onSmallDisk = (disk) => ['unshare', '-rm', 'sh', '-c', 'mount -t tmpfs -o size=1m none "$0" && exec "$@"', disk]
const underFileSizeLimit = () => ['sh', '-c', 'ulimit -f 1024 && exec "$@"', 'sh']

for (const [code, prefix] of [
  ['ENOSPC', onSmallDisk],
  ['EFBIG', underFileSizeLimit],
]) {
  test(`a full disk (${code}) is reported, and nothing is lost or left behind`, posix, async (t) => {
    const { root, dir, blobs, store } = await setUp(t, { large: randomBytes(1.5 * MIB) })
    const disk = join(root, 'disk')
    fs.mkdirSync(disk)
    const [command, ...args] = prefix(disk)
    if (spawnSync(command, [...args, 'true']).status !== 0) return t.skip('needs a private mount')
    const snapshot = await captureDirectory(dir, { blobs })
    const { result } = await inProcess(runOutOfSpace, { dir, disk, store, snapshot }, prefix(disk)).ended
    const sound = { ok: true, blobs: 2, corrupt: [], damagedRecords: 0 }
    assert.deepEqual(result, { codes: [code, code, code], names: ['large'], size: 4, ...sound })
  })
}

test('an unreadable file or directory is named, and a read-only workspace is captured', posix, async (t) => {
  const { root } = await setUp(t)
  fs.chmodSync(root, 0o777)
  const asOrdinaryUser = async (turnkeep, base) => {
    const { chmodSync, mkdirSync, writeFileSync } = await import('node:fs')
    if (process.getuid() === 0) process.setuid(65_534)
    const [dir, blobs] = [`${base}/own`, await turnkeep.openBlobStore(`${base}/own-store`)]
    mkdirSync(`${dir}/sub`, { recursive: true })
    writeFileSync(`${dir}/sub/private`, 'p')
    const outcomes = []
    for (const [name, mode] of [
      ['', 0o555],
      ['sub/private', 0],
      ['sub', 0],
    ]) {
      chmodSync(`${dir}/${name}`, mode)
      const capturing = turnkeep.captureDirectory(dir, { blobs })
      outcomes.push(
        await capturing.then(
          ({ files }) => files.length,
          ({ code, message }) => `${code} ${message}`,
        ),
      )
      chmodSync(`${dir}/${name}`, 0o755)
    }
    return outcomes.join('\n')
  }
  const { result } = await inProcess(asOrdinaryUser, root).ended
  assert.match(result, /^1\nEACCES Cannot read 'sub\/private'.*\nEACCES Cannot list 'sub'.*$/)
})

test('a restore that needs a read-only directory is refused before any change', posix, async (t) => {
  const { root } = await setUp(t)
  fs.chmodSync(root, 0o777)
  const asOrdinaryUser = async (turnkeep, base) => {
    const { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } = await import('node:fs')
    if (process.getuid() === 0) process.setuid(65_534)
    const [dir, blobs] = [`${base}/own`, await turnkeep.openBlobStore(`${base}/own-store`)]
    mkdirSync(`${dir}/sub/empty`, { recursive: true })
    writeFileSync(`${dir}/sub/a`, 'a')
    const snapshot = await turnkeep.captureDirectory(dir, { blobs })
    const outcomes = []
    for (const edit of [
      () => writeFileSync(`${dir}/sub/a`, 'edited'),
      () => writeFileSync(`${dir}/sub/.gitignore`, ''),
      () => rmSync(`${dir}/sub/empty`, { recursive: true }),
      () => chmodSync(`${dir}/sub/a`, 0o700),
    ]) {
      edit()
      writeFileSync(`${dir}/work`, 'w')
      chmodSync(`${dir}/sub`, 0o555)
      const { code = 'restored' } = await turnkeep.restoreDirectory(dir, snapshot, { blobs }).catch((error) => error)
      outcomes.push([code, existsSync(`${dir}/work`)])
      chmodSync(`${dir}/sub`, 0o755)
      await turnkeep.restoreDirectory(dir, snapshot, { blobs })
    }
    return outcomes
  }
  const refused = ['EACCES', true]
  assert.deepEqual((await inProcess(asOrdinaryUser, root).ended).result, [
    refused,
    refused,
    refused,
    ['restored', false],
  ])
})

test('what changes or vanishes after the walk is captured as it then is', posix, async (t) => {
  const { dir, blobs, copy } = await setUp(t, { edited: 'old', gone: 'g', 'dir/gone': 'g', linked: 'l', same: 's' })
  const onProgress = atPhase('store', () => {
    for (const name of ['gone', 'dir/gone', 'linked']) fs.rmSync(join(dir, name))
    writeTree(dir, { edited: 'newer and longer', linked: { link: 'same' } })
  })
  await restoreDirectory(copy, await captureDirectory(dir, { blobs, onProgress }), { blobs })
  assert.deepEqual(readTree(copy), readTree(dir))
})

test('a large file that changes between its hash and its upload never lands under the old key', native, async (t) => {
  for (const change of [
    (path) => fs.writeFileSync(path, 'X', { flag: 'r+' }),
    (path) => fs.truncateSync(path, 2.5 * MIB),
  ]) {
    for (const streams of [false, true]) {
      const { dir } = await setUp(t, { large: Buffer.alloc(4 * MIB) })
      const blobs = memoryStore({ streams })
      let heads = 0
      blobs.head = async () => void (heads++ === 0 && change(join(dir, 'large')))
      const { files } = await captureDirectory(dir, { blobs })
      const key = keyOf(fs.readFileSync(join(dir, 'large')))
      assert.deepEqual(
        [files[0].blobKey, [...blobs.contents.keys()], keyOf(blobs.contents.get(key))],
        [key, [key], key],
      )
    }
  }
})

test('a file that never holds still is named', native, async (t) => {
  const { dir } = await setUp(t, { busy: Buffer.alloc(3 * MIB) })
  const blobs = memoryStore({ streams: true })
  blobs.head = async () => fs.writeFileSync(join(dir, 'busy'), randomBytes(8), { flag: 'r+' })
  await assert.rejects(captureDirectory(dir, { blobs }), snapshotError('INVALID_WORKSPACE', /'busy' changed/))
  assert.equal(blobs.contents.size, 0)
})

test('a log that is being appended to is captured as a prefix of itself', native, async (t) => {
  const { dir, blobs } = await setUp(t, { log: Buffer.alloc(3 * MIB, 'x') })
  const source = `
    const { parentPort, workerData } = require('node:worker_threads')
    parentPort.postMessage('started')
    for (let line = 0; line < 1e7; line++) require('node:fs').appendFileSync(workerData, line + '\\n')`
  const writer = new Worker(source, { eval: true, workerData: join(dir, 'log') })
  await once(writer, 'message')
  const entries = []
  try {
    for (let round = 0; round < 3; round++) entries.push(...(await captureDirectory(dir, { blobs })).files)
  } finally {
    await writer.terminate()
  }
  const log = fs.readFileSync(join(dir, 'log'))
  for (const { blobKey, size } of entries) assert.equal(blobKey, keyOf(log.subarray(0, size)))
  assert.equal((await captureDirectory(dir, { blobs })).files[0].blobKey, keyOf(log))
})

test('an abort at any phase rejects with its reason, and changes nothing', native, async (t) => {
  const { dir, blobs, store } = await setUp(t, { a: 'a', b: 'b' })
  const snapshot = await captureDirectory(dir, { blobs })
  writeTree(dir, { a: 'A', c: 'c' })
  const capture = (options) => captureDirectory(dir, options)
  const restore = (options) => restoreDirectory(dir, snapshot, options)
  const phases = [
    [capture, ['before', 'scan', 'store']],
    [restore, ['before', 'scan', 'compare', 'verify', 'write']],
  ]
  for (const [job, names] of phases) {
    for (const phase of names) {
      const controller = new AbortController()
      const abort = () => controller.abort(phase)
      if (phase === 'before') abort()
      const running = job({ blobs, signal: controller.signal, onProgress: atPhase(phase, abort) })
      await assert.rejects(running, (reason) => reason === phase)
      assert.deepEqual([readTree(dir), fs.readdirSync(join(store, 'claims'))], [{ a: 'A', b: 'b', c: 'c' }, []])
    }
  }
})

test('an abort ends an upload, and does not wait for a store that hangs', native, async (t) => {
  const { dir } = await setUp(t, { large: Buffer.alloc(4 * MIB) })
  for (const hangs of [false, true]) {
    const controller = new AbortController()
    const blobs = memoryStore({ streams: true })
    let isComplete = false
    blobs[STREAMING].put = async (_key, _size, chunks) => {
      for await (const chunk of chunks) {
        controller.abort(new RangeError(`after ${chunk.length}`))
        if (hangs) await new Promise(() => {})
      }
      isComplete = true
    }
    await assert.rejects(captureDirectory(dir, { blobs, signal: controller.signal }), RangeError)
    assert.equal(isComplete, false)
  }
})

test('a store that fails at any call ends the job with its error, and no call is left running', native, async (t) => {
  const { dir, copy } = await setUp(t, { a: 'a', b: 'b', 'c/d': 'd' })
  const sound = memoryStore()
  const snapshot = await captureDirectory(dir, { blobs: sound })
  for (let failAt = 0; failAt < 9; failAt++) {
    const inner = memoryStore()
    let [calls, running] = [0, 0]
    const flaky = (name) => async (key, body) => {
      if (calls++ === failAt) throw new Error(`call ${failAt}`)
      running++
      await sleep(2)
      running--
      return inner[name](key, body)
    }
    const blobs = { get: flaky('get'), head: flaky('head'), put: flaky('put') }
    const both = captureDirectory(dir, { blobs }).then(() => restoreDirectory(copy, snapshot, { blobs }))
    await assert.rejects(both, { message: `call ${failAt}` })
    assert.deepEqual([running, fs.existsSync(copy)], [0, false])
  }
})
