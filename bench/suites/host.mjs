import { fork } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, fsyncSync, openSync, writeSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

import { openTurnHost } from 'turnkeep/host'
import * as ours from 'turnkeep/turn-stream'

import { durableObjects, ORIGINAL_TURN_STREAM, startWorker } from '../../__test__/web/worker.mjs'
import { scratchDirectory } from '../inputs.mjs'
import { onEachDatabase } from '../support/turn-databases.mjs'
import { createWorkloads } from '../support/turn-workloads.mjs'

export const title = 'Host, beside the original Durable Object on workerd'

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)]

/** The original, with SQLite storage on disk. `run` makes one request, inside which the whole workload runs. */
async function startOriginalOnWorkerd() {
  const entry = fileURLToPath(new URL('../support/turn-worker.mjs', import.meta.url))
  const storage = { durableObjects, durableObjectsPersist: scratchDirectory() }
  const worker = await startWorker(entry, { alias: ORIGINAL_TURN_STREAM, ...storage })
  async function run(name, options) {
    const body = JSON.stringify({ name, options })
    return (await worker.dispatchFetch('http://app/', { method: 'POST', body })).json()
  }
  return { run, close: () => worker.dispose() }
}

export default async function (bench) {
  const workerd = await startOriginalOnWorkerd()
  // Every round appends new rows: SQLite does not flush a row that is written again unchanged.
  const lastSeq = { ours: 0, peer: 0 }
  await onEachDatabase(bench, async (database, host, location) => {
    const workloads = createWorkloads(ours, host.namespace)
    const hasTargets = database === 'SQLite'
    function compare(name, workload, { times, ...options }) {
      return bench.job({
        name: `${database}: ${name}`,
        peerName: 'workerd',
        target: hasTargets ? { times } : undefined,
        operations: options.callers && options.callers * options.each,
        before: (side) => ({ ...options, after: (lastSeq[side] += options.each ?? 0) }),
        ours: (input) => workloads[workload](input),
        peer: (input) => workerd.run(workload, input),
      })
    }

    await compare('acquire and release, 64 channels at once', 'locks', { callers: 64, each: 12, times: 5 })
    await compare('appends, 64 turns at once', 'appends', { callers: 64, each: 25, times: 5 })
    await compare('broadcasts, 64 turns at once', 'broadcasts', { callers: 64, each: 25 })
    const read = 'read 10,000 events of 200 bytes'
    if (bench.wants(`${database}: ${read}`)) {
      const turn = { turnId: 'long', count: 10_000 }
      await Promise.all([workloads.fill(turn), workerd.run('fill', turn)])
      await compare(read, 'read', { ...turn, times: 3 })
    }
    await compare('acquire and release, one caller', 'locks', { callers: 1, each: 300 })
    await compare('appends, one caller', 'appends', { callers: 1, each: 600 })
    if (hasTargets) await compareWithFlush(bench, workloads)

    await timeFanOut(
      bench,
      `${database}: broadcast to 1,000 viewers, p99`,
      host,
      host,
      hasTargets ? { atMost: 50 } : {},
    )
    const other = await openTurnHost(location)
    await timeFanOut(bench, `${database}: the same through another host, p99`, other, host, {})
    await other.close()
  }).finally(workerd.close)
}

/** One caller's writes, beside what the disk takes to append a page to a file and flush it. */
async function compareWithFlush(bench, workloads) {
  const [page, count] = [Buffer.alloc(4096, 1), 300]
  const file = openSync(join(scratchDirectory(), 'flushed'), 'w')
  function flush() {
    for (let done = 0; done < count; done++) {
      writeSync(file, page)
      fsyncSync(file)
    }
  }
  async function time(work) {
    const start = performance.now()
    await work()
    return (performance.now() - start) / count
  }
  let after = 1e6
  for (const [what, write] of Object.entries({
    'lock write': () => workloads.locks({ callers: 1, each: count / 2 }),
    append: () => workloads.appends({ callers: 1, each: count, after: (after += count) }),
  })) {
    const name = `SQLite: one caller's ${what}, beside a flush`
    if (!bench.wants(name)) continue
    const [writes, flushes] = [[], []]
    for (let round = 0; round < 9; round++) {
      flushes.push(await time(flush))
      writes.push(await time(write))
    }
    const [value, peer] = [percentile(writes, 0.5), percentile(flushes, 0.5)]
    bench.figure({ name, value, unit: 'ms', peer, peerName: 'flush', target: { atMost: peer * 1.5 } })
  }
  closeSync(file)
}

/** From the call to broadcast until each viewer has the frame. */
async function timeFanOut(bench, name, sender, host, target) {
  if (!bench.wants(name)) return
  const server = createServer().on('upgrade', host.handleUpgrade({ authorize: async () => ({ ok: true }) }))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const thread = { workspaceId: 'acme', threadId: crypto.randomUUID() }
  const url = `ws://127.0.0.1:${server.address().port}/api/session-stream?${new URLSearchParams(thread)}`
  const viewers = fork(new URL('../support/turn-viewers.mjs', import.meta.url), [url, 1000])

  async function broadcast() {
    const delivered = once(viewers, 'message', { signal: AbortSignal.timeout(60_000) })
    const event = { type: 'text', data: { text: 'x'.repeat(100), sentAt: Number(process.hrtime.bigint()) / 1e6 } }
    await ours.broadcastTurnStreamEvent(sender.namespace, { ...thread, executionId: 'run', event })
    return (await delivered)[0]
  }
  // The first reaches each viewer as its replay, so it also waits for all to connect.
  await broadcast()
  const latencies = []
  for (let sent = 0; sent < 100; sent++) latencies.push(...(await broadcast()))
  viewers.disconnect()
  await once(server.close(), 'close')
  bench.figure({ name, value: percentile(latencies, 0.99), unit: 'ms', target })
}
