import { native } from '../native.js'
import { createUploader, fetchBlob, whileHolding } from './blob-store.js'
import { awaitCore, callCore } from './error.js'
import { Pacer } from './pacer.js'
import { forEachLimited } from './pool.js'
import { type SealedBlob, seal } from './seal.js'
import { compileSecrets } from './secrets.js'
import type { MemoryArtifactRecord, SandboxSnapshotArtifact, SandboxSnapshotBundle } from './types.js'

const defaultSourceKey = (record: MemoryArtifactRecord): string =>
  record.blobKey ?? native.defaultArtifactKey(`${record.runId}`, `${record.artifactId}`)

/**
 * Copies a thread's artifacts to content-addressed blobs, with their secrets zeroed, and lists them oldest first.
 * Nothing is stored unless every artifact's bytes are found.
 */
export async function captureSandboxArtifacts(
  bundle: SandboxSnapshotBundle,
  threadId: string,
  resolvedSecrets: Readonly<Record<string, string>> = {},
): Promise<ReadonlyArray<SandboxSnapshotArtifact>> {
  const { artifacts: store, blobs } = bundle
  if (!store) callCore(() => native.refuseWithoutArtifactStore())
  const records = [...(await store!.listForThread(threadId))]
  const sourceKeyOf = bundle.resolveArtifactBlobKey ?? defaultSourceKey
  const pacer = new Pacer()
  const redactor = await compileSecrets(resolvedSecrets)
  const sealing = { pacer, redactor, isArtifact: true }

  const load = async (key: string): Promise<SealedBlob> => {
    const source = await fetchBlob(blobs, key)
    const label = `${key}`
    if (!source) callCore(() => native.refuseMissingArtifact(label))
    return seal(source!, sealing)
  }
  const loads = new Map<string, Promise<SealedBlob>>()
  const sealed: SealedBlob[] = Array.from({ length: records.length })
  const artifacts: SandboxSnapshotArtifact[] = Array.from({ length: records.length })
  const read = async (index: number): Promise<void> => {
    const { artifactId, name, mimeType, createdAt } = records[index]
    if (typeof name === 'string') callCore(() => native.checkArtifactName(name, redactor))
    const sourceKey = sourceKeyOf(records[index])
    if (!loads.has(sourceKey)) loads.set(sourceKey, load(sourceKey))
    const { key, bytes } = (sealed[index] = await loads.get(sourceKey)!)
    artifacts[index] = Object.freeze({ artifactId, name, mimeType, size: bytes.length, blobKey: key, createdAt })
  }

  try {
    await whileHolding(blobs, async () => {
      await forEachLimited(records.length, read, pacer)
      const upload = createUploader(blobs)
      await forEachLimited(records.length, (index) => upload(sealed[index].key, sealed[index].bytes), pacer)
    })
  } finally {
    redactor.free()
  }
  const times = Float64Array.from(artifacts, (artifact) => artifact.createdAt)
  const ids = artifacts.map((artifact) => `${artifact.artifactId}`)
  const order = await awaitCore(() => native.orderArtifacts(times, ids))
  return Object.freeze(order.map((index) => artifacts[index]))
}
