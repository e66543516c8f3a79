import { appendFile, mkdir, readFile, readlink, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'

import { captureDirectory, diffSnapshots, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'

import { count, drawProgress, step } from './print.mjs'

// This file is in the checkout, so a snapshot of the checkout has a secret to redact.
const secrets = { API_KEY: 'tour-key-5f2c81d09be74a36' }

export async function snapshotAndRollBack(directory, scratch) {
  const blobs = await openBlobStore(join(scratch, 'blobs'))
  const options = { blobs, secrets, onProgress: drawProgress }
  const capture = (path) => captureDirectory(path, { ...options, gitignore: true })
  const copy = join(scratch, 'copy')
  await mkdir(copy)

  const snapshot = await step('capture', () => capture(directory), describeSnapshot)
  const files = snapshot.files.filter((entry) => entry.kind === 'file')
  await step('restore', () => restoreDirectory(copy, snapshot, options), describeRestore)
  await step(
    'compare',
    () => compare(files, directory, copy),
    () => 'the copy is identical to the original',
  )

  // What an agent might do in a turn.
  const [edited, deleted] = files.filter((entry) => !entry.link && (entry.mode ?? 0o644) & 0o200).reverse()
  if (edited) await appendFile(join(copy, edited.path), '\nan edit\n')
  if (deleted) await rm(join(copy, deleted.path))
  await writeFile(join(copy, 'leak.txt'), `Authorization: Basic ${btoa(`agent:${secrets.API_KEY}`)}\n`)

  const afterEdits = await step('edit', () => capture(copy), describeSnapshot)
  await step('diff', () => diffSnapshots(snapshot, afterEdits), describeDiff)
  await step('roll back', () => restoreDirectory(copy, snapshot, options), describeRestore)
  await step(
    'compare',
    () => compare(files, directory, copy),
    () => 'identical again',
  )
  await blobs.close()
}

async function compare(files, original, copy) {
  for (const { path, link } of files) {
    const read = (root) => (link ? readlink(join(root, path), 'buffer') : readFile(join(root, path)))
    if (!(await read(original)).equals(await read(copy))) throw new Error(`The copy of ${path} differs`)
  }
}

function describeSnapshot({ files, redacted }) {
  const megabytes = files.reduce((total, entry) => total + (entry.size ?? 0), 0) / 1e6
  const zeroed = redacted.map(({ secret, path, form }) => `${secret} in ${path} (${form})`).join(', ')
  return `${count(files, 'path')}, ${megabytes.toFixed(1)} MB; zeroed ${zeroed || 'nothing'}`
}

const describeRestore = ({ written, removed }) => `wrote ${count(written, 'path')}, removed ${removed.length}`

const describeDiff = ({ added, changed, removed }) =>
  [...added.map((path) => `+${path}`), ...changed.map((path) => `~${path}`), ...removed.map((path) => `-${path}`)].join(
    '  ',
  )
