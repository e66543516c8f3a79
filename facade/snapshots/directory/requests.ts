import type { DirectoryJob, PostedRequest } from '../../binding.js'
import { fetchBlob } from '../blob-store.js'
import { viewBytes } from '../bytes.js'
import { awaitCore } from '../error.js'
import type { CompiledPolicy } from '../policy.js'
import { forEachLimited } from '../pool.js'
import type { StreamingBlobs } from '../streaming.js'
import type { SnapshotBlobStore } from '../types.js'
import type { DirectoryOptions, DirectoryProgress } from './types.js'

/** How much of a download is copied to the core at a time. */
const PIECE_BYTES = 1024 * 1024

/** The caller's side of a job: all that the core may ask for. */
export interface Services {
  blobs: SnapshotBlobStore
  streaming: StreamingBlobs | undefined
  policy: CompiledPolicy
  secrets: Readonly<Record<string, string>>
  onProgress: DirectoryOptions['onProgress']
  /** Whether the job has failed or been aborted, so that no further call should start. */
  hasStopped: () => boolean
}

/** A view in the caller's realm. */
const ownView = (bytes: Uint8Array): Uint8Array => new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length)

/** Does what one request asks, and replies. It rejects only with an error of the caller's own code. */
export async function serve(job: DirectoryJob, { id, request }: PostedRequest, services: Services): Promise<void> {
  const { blobs, policy, secrets, onProgress } = services
  switch (request.type) {
    case 'Progress': {
      const { phase, files, totalFiles, bytes, totalBytes } = request
      onProgress?.({ phase: phase as DirectoryProgress['phase'], files, totalFiles, bytes, totalBytes })
      return job.reply(id, [])
    }
    case 'Select':
      return job.reply(id, select(policy, request.paths, request.areDirs))
    case 'Redact': {
      const input = { path: request.path, bytes: ownView(request.bytes), resolvedSecrets: secrets }
      return job.replyWithBytes(id, policy.redact!(input))
    }
    case 'Head': {
      const present = request.keys.map(() => false)
      await forEachLimited(present.length, async (index) => {
        present[index] = !services.hasStopped() && Boolean(await blobs.head(request.keys[index]))
      })
      return job.reply(id, present)
    }
    case 'Put':
      await blobs.put(request.key, ownView(request.bytes))
      return job.reply(id, [])
    case 'Upload':
      await upload(job, id, (chunks) => services.streaming!.put(request.key, request.size, chunks))
      return job.reply(id, [])
    case 'Download': {
      if (request.isLarge && services.streaming) return download(job, id, await services.streaming.get(request.key))
      const bytes = await fetchBlob(blobs, request.key)
      if (bytes && bytes.length <= PIECE_BYTES) return job.replyWithBytes(id, bytes)
      return download(job, id, bytes && [bytes])
    }
  }
}

function select({ exclude, include }: CompiledPolicy, paths: string[], areDirs: boolean[]): boolean[] {
  const flags: boolean[] = []
  for (const [index, path] of paths.entries()) {
    const kind = areDirs[index] ? 'dir' : 'file'
    const isExcluded = exclude?.(path, kind) ?? false
    flags.push(isExcluded, !isExcluded && include?.(path, kind) === false)
  }
  return flags
}

async function upload(
  job: DirectoryJob,
  id: number,
  put: (chunks: AsyncIterable<Uint8Array>) => Promise<void>,
): Promise<void> {
  let wasCalledOff = false
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (;;) {
      const chunk = await awaitCore(() => job.pull(id)).catch((error) => {
        wasCalledOff = true
        throw error
      })
      if (!chunk) return
      yield ownView(chunk)
    }
  }
  try {
    await put(chunks())
  } catch (error) {
    // The core knows why it called the upload off, and may try the file again.
    if (!wasCalledOff) throw error
  }
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>

async function download(job: DirectoryJob, id: number, chunks: Chunks | null | undefined): Promise<void> {
  if (!chunks) return job.reply(id, [])
  const pushAll = async (): Promise<void> => {
    for await (const chunk of chunks) {
      const bytes = viewBytes(chunk, "A blob's chunks must be Uint8Arrays")
      for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
        const wantsMore = await job.push(id, bytes.subarray(start, start + PIECE_BYTES)).catch(() => false)
        if (!wantsMore) return
      }
    }
  }
  await pushAll()
  job.replyWithBytes(id, new Uint8Array())
}
