// node directory-memory.mjs WORKSPACE SCRATCH [s3]: captures and restores, and prints its peak memory in megabytes.
import assert from 'node:assert/strict'
import { join } from 'node:path'

import { captureDirectory, openBlobStore, restoreDirectory, s3BlobStore } from 'turnkeep/snapshots'

import { createBucket } from '../../__test__/support/s3.mjs'
import { makeSecrets } from './snapshots-inputs.mjs'

const [dir, scratch, kind] = process.argv.slice(2)
const s3 = kind === 's3' && (await createBucket())
const options = { blobs: s3 ? s3BlobStore(s3) : await openBlobStore(join(scratch, 'store')), secrets: makeSecrets(8) }
try {
  const snapshot = await captureDirectory(dir, options)
  await restoreDirectory(join(scratch, 'copy'), snapshot, options)
  assert.deepEqual((await restoreDirectory(join(scratch, 'copy'), snapshot, options)).written, [])
  console.log((process.resourceUsage().maxRSS * 1024) / 1e6)
} finally {
  if (s3) await s3.remove()
}
