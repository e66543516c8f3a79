import { createHash } from 'node:crypto'
import { existsSync, lstatSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'

import { durableObjects, ORIGINAL_TURN_STREAM, startWorker } from '../../__test__/web/worker.mjs'
import { WASM_PATH } from '../../scripts/build-wasm.mjs'
import { originalSnapshotsSource, scratchDirectory, TREES } from '../inputs.mjs'

export const title = 'WebAssembly, beside the originals, in workerd'

const support = (name) => fileURLToPath(new URL(`../support/${name}.mjs`, import.meta.url))
const post = async (worker, body) =>
  (await worker.dispatchFetch('http://app/', { method: 'POST', body: JSON.stringify(body) })).json()

async function withWorkers(entry, originalAlias, options, work) {
  const [ours, peer] = [
    await startWorker(entry, options()),
    await startWorker(entry, { ...options(), alias: originalAlias }),
  ]
  await work({ ours, peer }, (body) => ({ ours: () => post(ours, body), peer: () => post(peer, body) }))
  await Promise.all([ours.dispose(), peer.dispose()])
}

async function captures(bench) {
  const source = await originalSnapshotsSource()
  if (!source) return bench.skip('capture in workerd: set ORIGINAL_SNAPSHOTS')
  const original = join(scratchDirectory(), 'original.mjs')
  writeFileSync(original, source)
  const secrets = Object.fromEntries(
    Array.from({ length: 8 }, (_, index) => [
      `KEY_${index}`,
      createHash('sha256').update(`${index}`).digest('base64url'),
    ]),
  )

  for (const tree of TREES) {
    const name = `capture ${tree.name} from memory, 8 secrets, in workerd`
    if (!bench.wants(name)) continue
    const paths = readdirSync(tree.path, { recursive: true }).filter((path) =>
      lstatSync(join(tree.path, path)).isFile(),
    )
    const contents = paths.map((path) => readFileSync(join(tree.path, path)))
    const listing = JSON.stringify(paths.map((path, index) => [path, contents[index].length]))
    const body = Buffer.concat([Buffer.from(`${listing}\0`), ...contents])
    await withWorkers(
      support('workerd-snapshots'),
      { 'turnkeep/snapshots': original },
      () => ({}),
      async (workers, sides) => {
        for (const worker of Object.values(workers)) await worker.dispatchFetch('http://app/', { method: 'PUT', body })
        await bench.job({ name, target: { times: 3 }, rounds: 3, ...sides(secrets) })
      },
    )
  }
}

function durableObjectRequests(bench) {
  const options = () => ({ durableObjects, durableObjectsPersist: scratchDirectory() })
  return withWorkers(support('workerd-turns'), ORIGINAL_TURN_STREAM, options, async (workers, sides) => {
    for (const worker of Object.values(workers))
      await post(worker, { kind: 'fill', prefix: 'read', channels: 1, steps: 100 })
    for (const [name, kind, channels, steps] of [
      ['acquire and release, 64 channels at once', 'lock', 64, 8],
      ['acquire and release, one caller', 'lock', 1, 300],
      ['appends, 64 turns at once', 'append', 64, 16],
      ['broadcasts to one thread', 'broadcast', 1, 2500],
      ['reads of 10,000 events', 'read', 1, 5],
    ]) {
      const job = { name: `Durable Object: ${name}`, target: { times: 1 }, operations: channels * steps, rounds: 9 }
      await bench.job({ ...job, ...sides({ kind, prefix: kind, channels, steps }) })
    }
  })
}

export default async function (bench) {
  if (!existsSync(WASM_PATH)) return bench.skip('all of it: run `npm run build:wasm`')
  const value = gzipSync(readFileSync(WASM_PATH)).length / 1000
  bench.figure({ name: 'turnkeep.wasm, gzipped', value, unit: 'KB', target: { atMost: 300 } })
  await captures(bench)
  await durableObjectRequests(bench)
}
