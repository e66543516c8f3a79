// What the two snapshot suites share.
import { createHash } from 'node:crypto'
import { chmodSync, copyFileSync, mkdirSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'

import * as ours from 'turnkeep/snapshots'

import { importOriginalSnapshots } from '../inputs.mjs'

/** The original module, or `undefined` after saying how to get it. */
export async function loadOriginal(bench) {
  const original = await importOriginalSnapshots()
  if (!original)
    bench.skip("the original's side. Set ORIGINAL_SNAPSHOTS to a copy of @tanstack/ai-sandbox's src/snapshots.ts")
  return original
}

/** Each side of a job, from one function of the module. */
export const sides = (original, job) => ({
  ours: (input) => job(ours, input),
  peer: original && ((input) => job(original, input)),
})

/** Secrets shaped like API keys, passwords and connection strings. */
export function makeSecrets(count) {
  const shapes = [
    (random) => `sk-proj-${random.toString('base64url').slice(0, 48)}`,
    (random) => `ghp_${random.toString('hex').slice(0, 36)}`,
    (random) => random.toString('base64').slice(0, 40),
    (random) => `postgres://app:${random.toString('hex').slice(0, 20)}@db.example.com:5432/app`,
    (random) => `${random.toString('base64url').slice(0, 14)}!&`,
  ]
  const secret = (index) => shapes[index % shapes.length](createHash('sha512').update(`${index}`).digest())
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`SECRET_${index}`, secret(index)]))
}

/** The relative paths of the regular files that a default capture takes. */
export function listFiles(directory, prefix = '', { exclude } = ours.defaultSandboxSnapshotPolicy()) {
  return readdirSync(join(directory, prefix), { withFileTypes: true }).flatMap((entry) => {
    const path = prefix + entry.name
    if (exclude(path)) return []
    if (entry.isDirectory()) return listFiles(directory, `${path}/`, { exclude })
    return entry.isFile() ? [path] : []
  })
}

/** Copies a tree without its symlinks and execute bits, for which the original would refuse it. */
export function copyPlainly(source, target) {
  for (const path of listFiles(source)) {
    mkdirSync(join(target, path, '..'), { recursive: true })
    copyFileSync(join(source, path), join(target, path))
    chmodSync(join(target, path), 0o644)
  }
  return target
}

/** A tree's files end to end, repeated or cut to `size`. */
export function realBytes(directory, size) {
  return Buffer.alloc(size, Buffer.concat(listFiles(directory).map((path) => readFileSync(join(directory, path)))))
}

/** Runs a job, and gives the longest that the event loop went without a turn, in milliseconds. */
export async function longestStall(job) {
  let longest = 0
  let last = performance.now()
  const tick = () => {
    const now = performance.now()
    longest = Math.max(longest, now - last)
    last = now
  }
  const timer = setInterval(tick, 1)
  await job()
  tick()
  clearInterval(timer)
  return longest
}
