import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { openBlobStore } from 'turnkeep/snapshots'
import { scratchDirectory, skipOnWasm, skipOnWindows } from '../support/environment.mjs'

export const native = { skip: skipOnWasm }
export const posix = { skip: skipOnWasm || skipOnWindows }
export const linux = { skip: skipOnWasm || (process.platform !== 'linux' && 'needs a Linux file system') }

export const MIB = 1024 * 1024
export const TOKEN = 'tok_4f9a8b7c6d5e4f3a2b1c'
export const ENTRY_POINT = import.meta.resolve('turnkeep/snapshots')

export const keyOf = (content, space = 'files') =>
  `sandbox-${space}/sha256/${createHash('sha256').update(content).digest('hex')}`
export const pathsOf = (snapshot) => snapshot.files.map((entry) => entry.path)
export const snapshotError = (code, message = /./) => ({ code: `SANDBOX_SNAPSHOT_${code}`, message })

/** Lets the file system's clock tick, so that the stat cache may trust what was just written. */
export const tick = () => sleep(25)

/** Each value is a file's content, `{ content, mode }`, `{ link }`, or `{}` for an empty directory. */
export function writeTree(root, tree) {
  fs.mkdirSync(root, { recursive: true })
  for (const [name, value] of Object.entries(tree)) {
    const path = join(root, name)
    const { content, mode = 0o644, link } = value.length === undefined ? value : { content: value }
    fs.mkdirSync(dirname(path), { recursive: true })
    if (link !== undefined) fs.symlinkSync(link, path)
    else if (content === undefined) fs.mkdirSync(path, { recursive: true })
    else {
      fs.writeFileSync(path, content)
      fs.chmodSync(path, mode)
    }
  }
}

/** The inverse of `writeTree`. A large file is given by its key. */
export function readTree(root, below = '', tree = {}) {
  const names = fs.readdirSync(join(root, below))
  if (below && names.length === 0) tree[below] = {}
  for (const name of names.map((child) => (below ? `${below}/${child}` : child))) {
    const path = join(root, name)
    const stat = fs.lstatSync(path)
    if (stat.isDirectory()) readTree(root, name, tree)
    else if (stat.isSymbolicLink()) tree[name] = { link: fs.readlinkSync(path) }
    else if (!stat.isFile()) tree[name] = { special: true }
    else {
      const content = stat.size > 65_536 ? keyOf(fs.readFileSync(path)) : fs.readFileSync(path, 'latin1')
      const mode = skipOnWindows ? 0o644 : stat.mode & 0o777
      tree[name] = mode === 0o644 ? content : { content, mode }
    }
  }
  return tree
}

export function filesUnder(root) {
  const paths = fs.readdirSync(root, { recursive: true }).map((name) => join(root, name))
  return paths.filter((path) => fs.lstatSync(path).isFile())
}

export const bytesUnder = (root) => filesUnder(root).reduce((sum, path) => sum + fs.statSync(path).size, 0)

export function assertNowhere(root, text) {
  for (const path of filesUnder(root)) assert.ok(!fs.readFileSync(path).includes(text), `${path} holds it`)
}

export function flipByte(path, position) {
  const bytes = fs.readFileSync(path)
  bytes[(position + bytes.length) % bytes.length] ^= 0x55
  fs.writeFileSync(path, bytes)
}

/** A workspace holding `tree`, an open store, and a path for a copy. */
export async function setUp(t, tree = {}) {
  const root = scratchDirectory(t)
  const [dir, store, copy] = ['workspace', 'store', 'copy'].map((name) => join(root, name))
  writeTree(dir, tree)
  return { root, dir, store, copy, blobs: await openBlobStore(store) }
}

/** A store of the declared shape, which logs its calls. With `streams` it also takes and gives chunks. */
export function memoryStore({ streams = false } = {}) {
  const contents = new Map()
  const calls = []
  const store = {
    contents,
    calls,
    async get(key) {
      calls.push('get')
      return contents.has(key) ? { arrayBuffer: async () => new Uint8Array(contents.get(key)).buffer } : null
    },
    async head(key) {
      calls.push('head')
      return contents.has(key)
    },
    async put(key, body) {
      calls.push('put')
      assert.equal(body.constructor, Uint8Array)
      contents.set(key, Buffer.from(body))
    },
  }
  const streaming = {
    async put(key, size, chunks) {
      calls.push('upload')
      const parts = []
      for await (const chunk of chunks) parts.push(chunk)
      contents.set(key, Buffer.concat(parts))
      assert.equal(contents.get(key).length, size)
    },
    async get(key) {
      calls.push('download')
      const content = contents.get(key)
      async function* chunks() {
        for (let start = 0; start < content.length; start += 700_000) yield content.subarray(start, start + 700_000)
      }
      return content ? chunks() : null
    },
  }
  return streams ? Object.assign(store, { [Symbol.for('turnkeep.snapshots.streaming')]: streaming }) : store
}

/** An `onProgress` that runs `action` once, at the start of a phase, while the job waits. */
export function atPhase(wanted, action) {
  let hasRun = false
  return ({ phase }) => {
    if (phase !== wanted || hasRun) return
    hasRun = true
    action()
  }
}

/**
 * Runs `job(turnkeep, input)` in another process, so it can use nothing from around it. `prefix` is a command to
 * run it under. `ended` gives `{ result }`, `{ error }` or `{ signal }`, with the exit `status`.
 */
export function inProcess(job, input, prefix = []) {
  const source = `
    import * as turnkeep from ${JSON.stringify(ENTRY_POINT)}
    const outcome = await (${job})(turnkeep, ${JSON.stringify(input)}).then(
      (result) => ({ result }),
      ({ code, message }) => ({ error: { code, message } }),
    )
    console.log(JSON.stringify(outcome))`
  const [command, ...args] = [...prefix, process.execPath, '--input-type=module', '--eval', source]
  const cwd = fileURLToPath(new URL('.', import.meta.url))
  const child = spawn(command, args, { cwd, stdio: ['pipe', 'pipe', 'inherit'] })
  let output = ''
  child.stdout.setEncoding('utf8').on('data', (text) => (output += text))
  const ended = once(child, 'close').then(([status, signal]) => {
    const last = output.trim().split('\n').at(-1)
    return signal ? { signal } : { status, ...(last.startsWith('{') && JSON.parse(last)) }
  })
  return { child, ended, firstOutput: Promise.race([once(child.stdout, 'data'), ended]) }
}
