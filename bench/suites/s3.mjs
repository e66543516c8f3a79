import { randomBytes, randomUUID } from 'node:crypto'
import { join } from 'node:path'

import * as ours from 'turnkeep/snapshots'

import { diskHandle } from '../../__test__/snapshots/support/disk-handle.mjs'
import { createBucket, skipWithoutS3 } from '../../__test__/support/s3.mjs'
import { scratchDirectory, TREES } from '../inputs.mjs'
import { copyPlainly, loadOriginal, makeSecrets, sides } from '../support/snapshots-inputs.mjs'

export const title = 'The S3 store'

const secrets = makeSecrets(8)

async function snapshots(bench, emptyStore) {
  const original = await loadOriginal(bench)
  const { name, path } = TREES.at(-1)
  const directory = copyPlainly(path, scratchDirectory())
  const throughHandle = async (module, blobs) =>
    (await module.captureSandboxFiles(diskHandle(directory), { blobs }, undefined, secrets)).files
  const capture = { before: emptyStore, rounds: 1, ...sides(original, throughHandle) }
  await bench.job({ ...capture, name: `capture ${name} through a handle, into S3` })
  await bench.job({
    ...capture,
    name: `captureDirectory of ${name}, into S3`,
    ours: async (blobs) => (await ours.captureDirectory(directory, { blobs, secrets })).files,
  })

  const options = { blobs: emptyStore(), secrets, cacheDir: scratchDirectory() }
  const snapshot = await ours.captureDirectory(directory, options)
  await bench.job({
    name: 'the same with nothing changed',
    rounds: 3,
    ours: () => ours.captureDirectory(directory, options),
  })
  await bench.job({
    name: `restoreDirectory of ${name}, from S3`,
    rounds: 3,
    before: () => join(scratchDirectory(), 'copy'),
    ours: (copy) => ours.restoreDirectory(copy, snapshot, options),
  })
}

async function methods(bench, blobs) {
  for (const [label, size] of [
    ['1 KB', 1e3],
    ['32 MB', 32e6],
  ]) {
    const body = randomBytes(size)
    await blobs.put(label, body)
    await bench.job({ name: `put, ${label}`, ours: () => blobs.put(randomUUID(), body) })
    await bench.job({ name: `head, ${label}`, ours: () => blobs.head(label) })
    await bench.job({ name: `get, ${label}`, ours: async () => (await blobs.get(label)).arrayBuffer() })
  }
}

export default async function (bench) {
  if (skipWithoutS3) return bench.skip(`all of it: ${skipWithoutS3}`)
  const s3 = await createBucket()
  const emptyStore = () => ours.s3BlobStore({ ...s3, prefix: `${randomUUID()}/` })
  try {
    await snapshots(bench, emptyStore)
    await methods(bench, emptyStore())
  } finally {
    await s3.remove()
  }
}
