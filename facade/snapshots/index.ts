export * from './directory/index.js'
export * from './handle.js'
export type { S3ClientLike } from './s3-bucket.js'
export * from './s3.js'
