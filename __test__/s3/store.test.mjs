import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { after, before, describe, test } from 'node:test'

import { s3BlobStore } from 'turnkeep/snapshots'

import { connectToS3, createBucket, skipWithoutS3 } from '../support/s3.mjs'

const STREAMING = Symbol.for('turnkeep.snapshots.streaming')
const MB = 1024 * 1024

async function* inChunks(bytes, size) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size)
}

test('wrong options are named', () => {
  assert.throws(() => s3BlobStore({ bucket: 'b' }), { name: 'TypeError', message: /client must be an S3Client/ })
  assert.throws(() => s3BlobStore({ client: { send() {} } }), { name: 'TypeError', message: /bucket must be/ })
})

describe('on a real S3 server', { skip: skipWithoutS3 }, () => {
  let s3, store
  before(async () => {
    s3 = await createBucket()
    store = s3BlobStore({ ...s3, prefix: 'app one/' })
  })
  after(() => s3.remove())
  const read = async (key) => Buffer.from(await (await store.get(key)).arrayBuffer())
  const openUploads = async () =>
    (await s3.client.send(new s3.sdk.ListMultipartUploadsCommand({ Bucket: s3.bucket }))).Uploads ?? []

  test('blobs come back, under the prefix', async () => {
    for (const [key, bytes] of [
      ['empty', Buffer.alloc(0)],
      ['漢字 ?#+%/x', randomBytes(1000).subarray(10, 20)],
    ]) {
      await store.put(key, bytes)
      assert.deepEqual(await read(key), bytes)
      assert.deepEqual(await store.head(key), { size: bytes.length })
      assert.deepEqual(await s3BlobStore(s3).head(`app one/${key}`), { size: bytes.length })
    }
  })

  test('only a missing key is a missing blob', async () => {
    assert.equal(await s3BlobStore(s3).head('absent'), null)
    assert.equal(await store.get('absent'), null)

    const noBucket = s3BlobStore({ ...s3, bucket: 'turnkeep-no-such-bucket' })
    await assert.rejects(noBucket.get('key'), { name: 'NoSuchBucket' })
    await assert.rejects(noBucket.head('key'), { name: 'NoSuchBucket' })

    const denied = s3BlobStore({ ...s3, client: await connectToS3({ secretAccessKey: 'wrong' }) })
    const isForbidden = (error) => error.$metadata.httpStatusCode === 403
    await assert.rejects(denied.get('key'), isForbidden)
    await assert.rejects(denied.head('key'), isForbidden)
  })

  test('a large blob goes up in parts, whatever its chunks', async () => {
    for (const size of [0, 16 * MB, 45 * MB + 1]) {
      const bytes = randomBytes(size)
      await store[STREAMING].put(`large-${size}`, size, inChunks(bytes, 3 * MB + 7))
      const chunks = []
      for await (const chunk of await store[STREAMING].get(`large-${size}`)) chunks.push(chunk)
      assert.ok(Buffer.concat(chunks).equals(bytes))
    }
  })

  test('an upload that fails leaves no object and no parts', async () => {
    const failure = new Error('the file changed')
    async function* failingAtTheEnd() {
      yield randomBytes(9 * MB)
      throw failure
    }
    await assert.rejects(store[STREAMING].put('torn', 9 * MB, failingAtTheEnd()), failure)

    const client = {
      send: (command) => (command.input.PartNumber === 2 ? Promise.reject(failure) : s3.client.send(command)),
    }
    const chunks = inChunks(randomBytes(20 * MB), MB)
    await assert.rejects(
      s3BlobStore({ ...s3, client, prefix: 'app one/' })[STREAMING].put('torn', 20 * MB, chunks),
      failure,
    )

    assert.equal(await store.head('torn'), null)
    assert.deepEqual(await openUploads(), [])
  })
})
