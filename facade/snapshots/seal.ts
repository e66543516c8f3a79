import type { SealedPiece, SnapshotRedactor } from '../binding.js'
import { native } from '../native.js'
import type { Pacer } from './pacer.js'

/** Up to this size, sealing costs less than a trip to another thread and back. */
const SMALL_BYTES = 128 * 1024
const PIECE_BYTES = 512 * 1024
/** Enough that the sealing thread never waits for this one. */
const PIECES_AHEAD = 4

/** Content and its key in a store. */
export interface SealedBlob {
  key: string
  bytes: Uint8Array
}

/** How one job seals its blobs. With no redactor the content is only hashed, and is not copied. */
export interface Sealing {
  pacer: Pacer
  redactor?: SnapshotRedactor
  isArtifact?: boolean
  /** Nobody else holds the content, so it is redacted in place. */
  ownsContent?: boolean
}

const needsCopy = ({ redactor, ownsContent }: Sealing): boolean => redactor !== undefined && !ownsContent

function zero(bytes: Uint8Array, { zeroed }: SealedPiece): void {
  for (let at = 0; zeroed && at < zeroed.length; at += 2) bytes.fill(0, zeroed[at], zeroed[at + 1])
}

async function sealOnPlatform(bytes: Uint8Array, isArtifact: boolean): Promise<SealedBlob> {
  // The platform refuses shared memory.
  const unshared = bytes.buffer instanceof ArrayBuffer ? bytes : new Uint8Array(bytes)
  const digest = await crypto.subtle.digest('SHA-256', unshared as BufferSource)
  return { key: native.blobKeyOfDigest(new Uint8Array(digest), isArtifact), bytes }
}

/** Copies a piece at a time, so that no step holds the thread for long, while earlier pieces are being sealed. */
async function sealInPieces(source: Uint8Array, sealing: Sealing): Promise<SealedBlob> {
  const { pacer, redactor, isArtifact = false } = sealing
  const size = source.length
  const bytes = needsCopy(sealing) ? new Uint8Array(size) : source
  const sealer = new native.BlobSealer(size, isArtifact, redactor)
  const waiting: Array<SealedPiece | Promise<SealedPiece>> = []
  let last: SealedPiece = {}
  try {
    for (let start = 0; start < size; start += PIECE_BYTES) {
      if (pacer.isDue) await pacer.rest()
      const end = Math.min(size, start + PIECE_BYTES)
      if (source.length !== size) throw new TypeError('A buffer was detached or resized while it was being read')
      const piece = bytes.subarray(start, end)
      if (bytes !== source) {
        // WebAssembly has no such call.
        native.mapPages?.(piece)
        piece.set(source.subarray(start, end))
      }
      waiting.push(sealer.push(piece, end === size))
      while (waiting.length > (end === size ? 0 : PIECES_AHEAD)) zero(bytes, (last = await waiting.shift()!))
    }
    return last.key ? { key: last.key, bytes } : await sealOnPlatform(bytes, isArtifact)
  } finally {
    sealer.free()
    await Promise.allSettled(waiting)
  }
}

/** Gives the redacted content and its key. `source` is never changed, unless the job owns it. */
export function seal(source: Uint8Array, sealing: Sealing): SealedBlob | Promise<SealedBlob> {
  const { redactor, isArtifact = false } = sealing
  if (!redactor && native.leavesDigestToPlatform(source.length)) return sealOnPlatform(source, isArtifact)
  if (source.length > SMALL_BYTES) return sealInPieces(source, sealing)
  const bytes = needsCopy(sealing) ? new Uint8Array(source) : source
  const sealed = native.sealBlob(bytes, isArtifact, redactor)
  zero(bytes, sealed)
  return sealed.key ? { key: sealed.key, bytes } : sealOnPlatform(bytes, isArtifact)
}
