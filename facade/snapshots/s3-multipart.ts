import type { S3Bucket } from './s3-bucket.js'

const MIN_PART_BYTES = 8 * 1024 * 1024
const MAX_PARTS = 10_000
const PARTS_AT_ONCE = 4

/** Cuts chunks into parts of the size of the buffers that `nextBuffer` gives. R2 wants all but the last equal. */
async function* cutIntoParts(
  chunks: AsyncIterable<Uint8Array>,
  nextBuffer: () => Promise<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let part: Uint8Array | undefined
  let filled = 0
  for await (let chunk of chunks) {
    while (chunk.length > 0) {
      part ??= await nextBuffer()
      const piece = chunk.subarray(0, part.length - filled)
      part.set(piece, filled)
      filled += piece.length
      chunk = chunk.subarray(piece.length)
      if (filled < part.length) continue
      yield part
      part = undefined
      filled = 0
    }
  }
  if (part) yield part.subarray(0, filled)
}

/** Uploads a blob through a few reused buffers. The object appears only once every chunk has come and gone well. */
export async function uploadInParts(
  bucket: S3Bucket,
  key: string,
  size: number,
  chunks: AsyncIterable<Uint8Array>,
): Promise<void> {
  const partBytes = Math.max(MIN_PART_BYTES, Math.ceil(size / MAX_PARTS))
  const { UploadId } = await bucket.send('CreateMultipartUpload', key)
  const Parts: { PartNumber: number; ETag?: string }[] = []
  const uploads: Promise<ArrayBufferLike>[] = []

  const nextBuffer = async (): Promise<Uint8Array> =>
    new Uint8Array(uploads.length < PARTS_AT_ONCE ? new ArrayBuffer(partBytes) : await uploads.shift()!)

  async function upload(Body: Uint8Array): Promise<ArrayBufferLike> {
    const part: (typeof Parts)[number] = { PartNumber: Parts.length + 1 }
    Parts.push(part)
    part.ETag = (await bucket.send('UploadPart', key, { UploadId, PartNumber: part.PartNumber, Body })).ETag
    return Body.buffer
  }

  try {
    for await (const part of cutIntoParts(chunks, nextBuffer)) {
      const running = upload(part)
      // Its failure is met when its buffer is wanted again, or at the end.
      running.catch(() => {})
      uploads.push(running)
    }
    // S3 refuses an upload with no parts.
    await Promise.all(Parts.length > 0 ? uploads : [upload(new Uint8Array())])
    await bucket.send('CompleteMultipartUpload', key, { UploadId, MultipartUpload: { Parts } })
  } catch (error) {
    // Parts still in flight could outlive the abort, and be billed.
    await Promise.allSettled(uploads)
    await bucket.send('AbortMultipartUpload', key, { UploadId }).catch(() => {})
    throw error
  }
}
