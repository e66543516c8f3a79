import { openTurnHost } from 'turnkeep/host'
import * as ours from 'turnkeep/turn-stream'

import { onEachDatabase } from '../support/turn-databases.mjs'
import { HOLDER } from '../support/turn-inputs.mjs'
import { createWorkloads } from '../support/turn-workloads.mjs'

export const title = 'Host: every other call, and growth'

const inTurn = (count, call) => async () => {
  for (let done = 0; done < count; done++) await call(done)
}

export default (bench) =>
  onEachDatabase(bench, async (database, host, location) => {
    const { namespace, recoveryStore } = host
    const store = ours.createDurableObjectTurnEventStore(namespace)
    const workloads = createWorkloads(ours, namespace)
    const rate = (name, call) => bench.job({ name: `${database}: ${name}`, operations: 200, ours: inTurn(200, call) })

    await bench.job({ name: `${database}: open and close`, ours: async () => (await openTurnHost(location)).close() })
    await ours.acquireDurableTurnLock(namespace, HOLDER)
    await rate('renew a lock', () => ours.renewDurableTurnLock(namespace, HOLDER))
    await rate("set a turn's status in its scope", (turn) => store.setStatus(`turn-${turn}`, 'complete', 'scope'))
    await rate("get a turn's status", (turn) => store.getStatus(`turn-${turn}`))
    await rate('list running turns', () => store.listRunning('scope'))
    await rate('write a recovery', () => recoveryStore.write('acme', HOLDER))
    await rate('read a recovery', () => recoveryStore.read('acme'))

    // Before the long turns, whose garbage would hide or pass for growth.
    await measureGrowth(bench, `${database}: memory gained over a million calls to as many channels`, store)

    async function once(name, work) {
      const start = performance.now()
      await work()
      bench.figure({ name: `${database}: ${name}`, value: (performance.now() - start) / 1000, unit: 's' })
    }
    for (const count of [100_000, 1_000_000]) {
      const [turnId, size] = [`turn-of-${count}`, `a turn of ${count.toLocaleString('en-US')} events`]
      if (!bench.wants(`${database}: ${size}`)) continue
      await once(`${size}, appended 1,000 at a time`, () => workloads.fill({ turnId, count }))
      await once(`${size}, read whole`, () => workloads.read({ turnId }))
      await rate(`${size}, its last 10 read`, () => store.read(turnId, count - 10))
      await store.setStatus(turnId, 'complete')
      await once(`${size}, pruned`, () => host.prune({ olderThanMs: 0 }))
    }
  })

async function measureGrowth(bench, name, store) {
  if (!bench.wants(name)) return
  async function memoryAfter(label, thousands) {
    const visit = (round) => Array.from({ length: 1000 }, (_, index) => store.getStatus(`${label}-${round}-${index}`))
    await inTurn(thousands, (round) => Promise.all(visit(round)))()
    const { rss, heapTotal, heapUsed } = (globalThis.gc?.(), process.memoryUsage())
    // Heap that V8 has reserved and is not using says nothing of a leak.
    return (rss - heapTotal + heapUsed) / 1e6
  }
  const before = await memoryAfter('warm-up', 200)
  const value = Math.max(0, (await memoryAfter('idle', 1000)) - before)
  bench.figure({ name, value, unit: 'MB', target: { atMost: 20 } })
}
