import { createHash } from 'node:crypto'

export const bytesOf = (content) => new Uint8Array(Buffer.from(content))
export const keyOf = (content, kind = 'files') =>
  `sandbox-${kind}/sha256/${createHash('sha256').update(content).digest('hex')}`

/** A blob store in a Map. Like a remote one, it gives each reader a copy. */
export function memoryStore() {
  const values = new Map()
  return {
    values,
    head: async (key) => (values.has(key) ? { key } : null),
    put: async (key, bytes) => void values.set(key, bytes),
    get: async (key) => (values.has(key) ? { arrayBuffer: async () => new Uint8Array(values.get(key)).buffer } : null),
  }
}

/** Stores `content`, and gives its manifest entry. */
export function storedEntry(blobs, path, content, extra) {
  const bytes = bytesOf(content)
  blobs.values.set(keyOf(bytes), bytes)
  return { path, kind: 'file', blobKey: keyOf(bytes), size: bytes.length, ...extra }
}

/** A copy of `target` whose methods go through `around(call, method, firstArgument)`. */
export function intercept(target, around) {
  const wrap = ([name, value]) => [
    name,
    typeof value === 'function' ? (...args) => around(() => value(...args), name, args[0]) : value,
  ]
  return Object.fromEntries(Object.entries(target).map(wrap))
}

/** A handle and a store that list their calls, as `method path`. */
export function logged(handle, blobs) {
  const calls = []
  const log = (call, method, subject) => {
    calls.push(`${method} ${subject}`)
    return call()
  }
  const changes = () => calls.filter((call) => /^(write|mkdir|remove) /.test(call))
  return { calls, changes, handle: { ...handle, fs: intercept(handle.fs, log) }, blobs: intercept(blobs, log) }
}
