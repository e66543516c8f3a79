import { viewBytes } from './bytes.js'
import type { SnapshotBlobStore } from './types.js'

/** Where a store offers to keep its garbage collector off a running job's blobs. It gives the release. */
export const holdBlobs: unique symbol = Symbol.for('turnkeep.holdBlobs')

type Holdable = { [holdBlobs]?: () => Promise<() => unknown> | (() => unknown) }

/** Runs `job` under the store's hold, if it offers one. */
export async function whileHolding<T>(blobs: SnapshotBlobStore, job: () => Promise<T>): Promise<T> {
  const release = await (blobs as Holdable | undefined)?.[holdBlobs]?.()
  try {
    return await job()
  } finally {
    if (typeof release === 'function') await release()
  }
}

/** A blob's bytes, which may be the store's own memory, or `undefined` if it is missing. */
export async function fetchBlob(blobs: SnapshotBlobStore, key: string): Promise<Uint8Array | undefined> {
  const blob = await blobs.get(key)
  return blob ? viewBytes(await blob.arrayBuffer(), "A blob's arrayBuffer() must give an ArrayBuffer") : undefined
}

/** Gives a function that stores a blob unless the store has it, and asks about each key only once. */
export function createUploader(blobs: SnapshotBlobStore): (key: string, bytes: Uint8Array) => Promise<void> {
  const uploads = new Map<string, Promise<void>>()
  const upload = async (key: string, bytes: Uint8Array): Promise<void> => {
    if (!(await blobs.head(key))) await blobs.put(key, bytes)
  }
  return (key, bytes) => {
    let running = uploads.get(key)
    if (!running) uploads.set(key, (running = upload(key, bytes)))
    return running
  }
}
