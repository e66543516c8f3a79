// What several suites measure with.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, delimiter, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const installed = (name) => fileURLToPath(new URL(`../__test__/peers/node_modules/${name}`, import.meta.url))

/** Real trees, to be read and never changed: BENCH_TREES (separated as PATH is), or installed packages. */
export const TREES = (
  process.env.BENCH_TREES?.split(delimiter) ?? [installed('@tangle-network/agent-app'), installed('@aws-sdk')]
).map((path) => ({ name: basename(path), path: resolve(path) }))

/** A new directory that goes away at exit. */
export function scratchDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'turnkeep-bench-'))
  process.on('exit', () => rmSync(path, { recursive: true, force: true }))
  return path
}
process.setMaxListeners(0)

/** The original snapshot module as JavaScript, from the copy that ORIGINAL_SNAPSHOTS names. */
export async function originalSnapshotsSource() {
  const path = process.env.ORIGINAL_SNAPSHOTS
  if (!path) return undefined
  // In another process: the compiler's heap would slow every later garbage collection, on both sides.
  const transpile = `require('typescript').transpile(fs.readFileSync(0, 'utf8'), { target: 'es2022', module: 'es2022' })`
  const options = { cwd: new URL('.', import.meta.url), input: readFileSync(path), encoding: 'utf8' }
  return execFileSync(process.execPath, ['--print', transpile], options)
}

export async function importOriginalSnapshots() {
  const source = await originalSnapshotsSource()
  return source && import(`data:text/javascript,${encodeURIComponent(source)}`)
}
