import { S3Bucket, type S3ClientLike } from './s3-bucket.js'
import { uploadInParts } from './s3-multipart.js'
import { STREAMING, type StreamingBlobs } from './streaming.js'

export interface S3BlobStoreOptions {
  /** Your own `S3Client`, with its region, endpoint, credentials and retries. */
  client: S3ClientLike
  bucket: string
  /** Put before every key as it is, such as `'snapshots/'`. */
  prefix?: string
}

/** A blob store in a bucket. Only a missing key gives `null`: any other failure is the SDK's own error. */
export interface S3BlobStore {
  get: (key: string) => Promise<{ size: number; arrayBuffer: () => Promise<ArrayBuffer> } | null>
  head: (key: string) => Promise<{ size: number } | null>
  put: (key: string, body: Uint8Array) => Promise<void>
}

/** Keeps blobs in S3, R2 or their like. Needs `@aws-sdk/client-s3`, which turnkeep does not install. */
export function s3BlobStore({ client, bucket: name, prefix = '' }: S3BlobStoreOptions): S3BlobStore {
  if (typeof client?.send !== 'function') throw new TypeError('client must be an S3Client from @aws-sdk/client-s3')
  if (typeof name !== 'string' || !name) throw new TypeError('bucket must be the name of a bucket')
  if (typeof prefix !== 'string') throw new TypeError('prefix must be a string')
  const bucket = new S3Bucket(client, name, prefix)

  const store: S3BlobStore & { [STREAMING]: StreamingBlobs } = {
    async get(key) {
      // Read at once: a body that nobody reads would keep one of the client's sockets.
      const bytes = await (await bucket.open(key))?.transformToByteArray()
      if (!bytes) return null
      const { buffer, byteOffset, byteLength: size } = bytes
      const whole = (size === buffer.byteLength ? buffer : buffer.slice(byteOffset, byteOffset + size)) as ArrayBuffer
      return { size, arrayBuffer: async () => whole }
    },
    head: (key) => bucket.head(key),
    async put(key, body) {
      if (!ArrayBuffer.isView(body)) throw new TypeError('body must be a Uint8Array')
      await bucket.send('PutObject', key, { Body: body })
    },
    [STREAMING]: {
      get: (key) => bucket.open(key),
      put: (key, size, chunks) => uploadInParts(bucket, key, size, chunks),
    },
  }
  return store
}
