import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { appendFileSync, cpSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'

import { skipWithoutS3 } from '../../__test__/support/s3.mjs'
import { TREES, scratchDirectory } from '../inputs.mjs'
import { compareWithGit } from '../support/directory-cases.mjs'

export const title = 'Directory snapshots, with 8 secrets, beside a shadow git repository'

const TARGETS = { first: { times: 6 }, later: { times: 2 } }

/** Without the paths that we exclude by default and git would not, so that both take the same files. */
function copyTree(source, target) {
  const isExcluded = (name) => /^(\.git|node_modules|\.env.*|CLAUDE\.md|GEMINI\.md|\.claude|\.codex|\.grok)$/.test(name)
  const filter = (path) => path === source || !isExcluded(basename(path))
  cpSync(source, target, { recursive: true, verbatimSymlinks: true, filter })
}

function peakMemory(bench) {
  const nameOf = (store) => `peak memory to capture and restore a 2 GB file, ${store} store`
  const stores = ['embedded', 'S3'].filter((store) => bench.wants(nameOf(store)))
  if (stores.length === 0) return
  const dir = scratchDirectory()
  // Longer than the compressor's window, so that the file does not compress.
  const piece = randomBytes(20e6)
  for (let count = 0; count < 100; count++) appendFileSync(join(dir, 'large'), piece)
  const script = fileURLToPath(new URL('../support/directory-memory.mjs', import.meta.url))
  for (const store of stores) {
    if (store === 'S3' && skipWithoutS3) {
      bench.skip(`the 2 GB file on S3: ${skipWithoutS3}`)
      continue
    }
    const scratch = scratchDirectory()
    const value = Number(execFileSync(process.execPath, [script, dir, scratch, store.toLowerCase()]))
    bench.figure({ name: nameOf(store), value, unit: 'MB', target: { atMost: 256 } })
    rmSync(scratch, { recursive: true })
  }
}

export default async function (bench) {
  for (const { name, path } of TREES)
    await compareWithGit(bench, name, (dir) => copyTree(path, dir), { targets: TARGETS })
  peakMemory(bench)
}
