import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { chmodSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { after, before, describe, test } from 'node:test'

import * as snapshots from 'turnkeep/snapshots'

import { diskHandle, plant, survey } from '../snapshots/support/disk-handle.mjs'
import { refusal } from '../snapshots/support/refusal.mjs'
import { scratchDirectory, skipOnWasm, skipOnWindows } from '../support/environment.mjs'
import { createBucket, skipWithoutS3 } from '../support/s3.mjs'

const secrets = { TOKEN: 'ghp_0123456789abcdefghij' }
const MB = 1024 * 1024

/** Its large file goes up in several parts, and has the secret across two of them. */
function workspace(t) {
  const large = randomBytes(20 * MB)
  large.write(secrets.TOKEN, 8 * MB - 5)
  const tree = { large, run: 'echo', 'src/漢字 é.txt': `key=${secrets.TOKEN}`, nothing: '', 'empty/': '' }
  const directory = plant(scratchDirectory(t), tree)
  chmodSync(join(directory, 'run'), 0o755)
  symlinkSync('nowhere', join(directory, 'link'))
  return directory
}

function withoutSecret(tree) {
  const zero = (content) => content.replaceAll?.(secrets.TOKEN, '\0'.repeat(secrets.TOKEN.length)) ?? content
  return Object.fromEntries(Object.entries(tree).map(([path, content]) => [path, zero(content)]))
}

describe('snapshots on a real S3 server', { skip: skipWithoutS3 || skipOnWindows }, () => {
  let s3
  before(async () => (s3 = await createBucket()))
  after(() => s3.remove())

  test('a workspace comes back through a handle, with its secret zeroed', async (t) => {
    const [source, target] = [workspace(t), scratchDirectory(t)]
    const bundle = () => ({ blobs: snapshots.s3BlobStore({ ...s3, prefix: 'handle/' }) })
    const snapshot = await snapshots.captureSandboxFiles(diskHandle(source), bundle(), undefined, secrets)
    await snapshots.restoreSandboxFiles(diskHandle(target), bundle(), snapshot)
    assert.deepEqual(survey(target), withoutSecret(survey(source)))
  })

  test('a directory comes back, with its secret only if that is given', { skip: skipOnWasm }, async (t) => {
    const [source, filled, zeroed] = [workspace(t), scratchDirectory(t), scratchDirectory(t)]
    const store = () => snapshots.s3BlobStore({ ...s3, prefix: 'directory/' })
    const snapshot = await snapshots.captureDirectory(source, { blobs: store(), secrets })
    await snapshots.restoreDirectory(filled, snapshot, { blobs: store(), secrets })
    assert.deepEqual(survey(filled), survey(source))
    await snapshots.restoreSandboxFiles(diskHandle(zeroed), { blobs: store() }, snapshot)
    assert.deepEqual(survey(zeroed), withoutSecret(survey(source)))
  })

  test('a missing or corrupt object is named, and nothing changes', { skip: skipOnWasm }, async (t) => {
    const blobs = snapshots.s3BlobStore({ ...s3, prefix: 'damaged/' })
    const snapshot = await snapshots.captureDirectory(workspace(t), { blobs })
    const { blobKey, size } = snapshot.files.find((entry) => entry.path === 'large')
    const target = plant(scratchDirectory(t), { stale: 'kept' })
    const restore = () => snapshots.restoreDirectory(target, snapshot, { blobs })

    await blobs.put(blobKey, new Uint8Array(size))
    await assert.rejects(restore, refusal('INVALID_BLOB', new RegExp(blobKey)))
    await s3.client.send(new s3.sdk.DeleteObjectCommand({ Bucket: s3.bucket, Key: `damaged/${blobKey}` }))
    await assert.rejects(restore, refusal('MISSING_BLOB', new RegExp(blobKey)))
    assert.deepEqual(survey(target), { stale: 'kept' })
  })
})
