import type { EmbeddedStore } from '../../binding.js'
import { requireNative } from '../../errors.js'
import { native } from '../../native.js'
import { holdBlobs } from '../blob-store.js'
import { viewBytes } from '../bytes.js'
import { awaitCore, callCore } from '../error.js'
import { Pacer } from '../pacer.js'
import { Batches } from './batches.js'
import { expectType } from './checks.js'
import { collectGarbage } from './garbage.js'
import type { EmbeddedBlobStore } from './types.js'

/** Where a store tells its directory. A wrapper that copies or proxies the store tells it too. */
export const STORE_DIRECTORY: unique symbol = Symbol('store directory')

/** An open store's core, and the calls that are running on it. */
export class OpenStore {
  readonly #core: EmbeddedStore
  readonly #running = new Set<Promise<unknown>>()
  #closed: Promise<void> | undefined

  constructor(core: EmbeddedStore) {
    this.#core = core
  }

  async use<T>(call: (core: EmbeddedStore) => Promise<T>): Promise<T> {
    if (this.#closed) callCore(() => this.#core.refuse())
    const running = call(this.#core)
    this.#running.add(running)
    try {
      return await running
    } finally {
      this.#running.delete(running)
    }
  }

  close(): Promise<void> {
    // A microtask later, in case this is called from within a call that is not yet listed as running.
    return (this.#closed ??= Promise.resolve().then(async () => {
      await Promise.allSettled(this.#running)
      this.#core.close()
    }))
  }
}

/** By identity, so that a wrapper around a store is called like any other store. */
export const openStores: WeakMap<object, OpenStore> = new WeakMap()

/** Opens the blob store in the directory `path`, and creates it if it is missing. */
export async function openBlobStore(path: string): Promise<EmbeddedBlobStore> {
  requireNative('openBlobStore')
  expectType(path, 'string', 'path')
  const core = await awaitCore(() => native.openEmbeddedStore(path))
  const open = new OpenStore(core)
  const pacer = new Pacer()
  const heads = new Batches(() => core.runHeads())
  const gets = new Batches(() => core.runGets())
  const puts = new Batches(() => core.runPuts())

  const call = (batches: Batches, key: string, add: () => void): ReturnType<Batches['outcome']> =>
    open.use(() => {
      expectType(key, 'string', 'key')
      callCore(add)
      return batches.outcome()
    })

  const store: EmbeddedBlobStore & Record<symbol, unknown> = {
    async get(key) {
      const { bytes } = await call(gets, key, () => core.addGet(key))
      return bytes ? { size: bytes.length, arrayBuffer: async () => bytes.buffer as ArrayBuffer } : null
    },
    async head(key) {
      const { size } = await call(heads, key, () => core.addHead(key))
      return size === undefined ? null : { size }
    },
    put: (key, body) =>
      open.use(async () => {
        expectType(key, 'string', 'key')
        const bytes = viewBytes(body, 'body must be a Uint8Array')
        const put = callCore(() => new native.BlobPut(key, bytes.length))
        for (let copied = put.copy(bytes); copied < bytes.length; copied += put.copy(bytes.subarray(copied)))
          await pacer.rest()
        core.addPut(put)
        await puts.outcome()
      }),
    verify: () => open.use(async () => ({ ...(await awaitCore(() => core.verify())) })),
    collectGarbage: (options) => open.use(() => collectGarbage(core, options)),
    close: () => open.close(),
    async [holdBlobs]() {
      const hold = await open.use(() => awaitCore(() => core.hold()))
      return () => hold.release()
    },
    [STORE_DIRECTORY]: core.directory(),
  }
  openStores.set(store, open)
  return store
}
