import { importPeer } from '../peers/index.mjs'

/** For a test's `skip` option. The URL carries the keys: `http://KEY:SECRET@127.0.0.1:PORT`. */
export const skipWithoutS3 = !process.env.TURNKEEP_TEST_S3 && 'set TURNKEEP_TEST_S3 to the URL of an S3 server'

export async function connectToS3({ secretAccessKey } = {}) {
  const { S3Client } = await importPeer('@aws-sdk/client-s3')
  const { origin, username, password } = new URL(process.env.TURNKEEP_TEST_S3)
  const credentials = { accessKeyId: username, secretAccessKey: secretAccessKey ?? password }
  return new S3Client({ endpoint: origin, region: 'us-east-1', forcePathStyle: true, credentials })
}

/** A new, empty bucket, and a function that deletes it with all that it holds. */
export async function createBucket() {
  const sdk = await importPeer('@aws-sdk/client-s3')
  const client = await connectToS3()
  const Bucket = `turnkeep-${crypto.randomUUID()}`
  await client.send(new sdk.CreateBucketCommand({ Bucket }))
  async function remove() {
    for await (const { Contents = [] } of sdk.paginateListObjectsV2({ client }, { Bucket })) {
      const Objects = Contents.map(({ Key }) => ({ Key }))
      if (Objects.length > 0) await client.send(new sdk.DeleteObjectsCommand({ Bucket, Delete: { Objects } }))
    }
    await client.send(new sdk.DeleteBucketCommand({ Bucket }))
    client.destroy()
  }
  return { sdk, client, bucket: Bucket, remove }
}
