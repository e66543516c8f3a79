import * as ours from 'turnkeep/turn-stream'

import { importOriginal } from '../../__test__/peers/index.mjs'
import { EVENT, filledStore, HOLDER, IDS } from '../support/turn-inputs.mjs'

export const title = 'Turn stream: every other function'

const original = await importOriginal('turn-stream')
const { workspaceId, threadId, executionId } = HOLDER
const rowsOf = (count) =>
  Array.from({ length: count }, (_, index) => ({ seq: index + 1, event: JSON.stringify(EVENT) }))

export default async function (bench) {
  timeCalls(bench)
  await timeRequests(bench)
}

function timeCalls(bench) {
  const compare = (name, prepare, target = { extraMicros: 0.5 }) =>
    bench.call({ name, target, ours: prepare(ours), peer: prepare(original) })
  const lock = original.createTurnLock(HOLDER, 1000)

  compare('isTerminalRunEvent', (side) => () => side.isTerminalRunEvent(EVENT.type))
  for (const name of ['threadChannelKey', 'workspaceChannelKey', 'turnStorageChannelKey', 'scopeIndexChannelKey']) {
    compare(name, (side) => {
      const key = side[name]
      return (call) => key(IDS[call & 1], threadId)
    })
  }
  compare('activeTurnLock', (side) => () => side.activeTurnLock(lock, 2000))
  compare('createSegmentStore', (side) => () => side.createSegmentStore())
  compare('appendSegmentEvent, 100 to a new store', (side) => () => filledStore(side, 100), { extraMicros: 50 })
  for (const count of [10, 2000]) {
    compare(`replayActiveSegment, all of ${count.toLocaleString('en-US')}`, (side) => {
      const store = filledStore(side, count)
      return () => side.replayActiveSegment(store, 0)
    })
  }
  for (const count of [5, 1000]) {
    const active = new Map(Array.from({ length: count }, (_, index) => [`thread-${index}`, 1.7e12 + index]))
    const name = `pruneStaleThreads, ${count.toLocaleString('en-US')} threads`
    compare(name, (side) => () => side.pruneStaleThreads(active, 1.7e12, 1000), { extraMicros: 2 })
  }
}

/** Each side's adapters on its own memory harness. `prepare` gives the call to repeat. */
async function timeRequests(bench) {
  const sides = { ours, peer: original }
  function compare(name, operations, prepare) {
    async function repeat(call) {
      let result
      for (let done = 0; done < operations; done++) result = await call(done)
      return result
    }
    function before(side) {
      const harness = sides[side].createMemoryTurnStreamHarness()
      const store = sides[side].createDurableObjectTurnEventStore(harness.namespace)
      return prepare(sides[side], { ...harness, store })
    }
    const rate = operations > 1 ? { operations } : {}
    return bench.job({ name, ...rate, rounds: 3, before, ours: repeat, peer: repeat })
  }
  const connect = (channel) => channel(`${workspaceId}:${threadId}`).connect({ sessionId: threadId, scope: 'thread' })
  const emit = (side, namespace, event) =>
    side.broadcastTurnStreamEvent(namespace, { workspaceId, threadId, executionId, event })

  await compare('acquire and release', 500, (side, { namespace }) => async () => {
    await side.acquireDurableTurnLock(namespace, HOLDER)
    return side.releaseDurableTurnLock(namespace, HOLDER)
  })
  await compare('acquire and release through createDurableTurnLock', 500, (side, { namespace }) => {
    const seam = side.createDurableTurnLock({ namespace, scopeOf: () => 'thread' })
    const args = { identity: { tenantId: workspaceId, sessionId: threadId }, executionId, body: {} }
    return async () => seam.release((await seam.acquire(args)).handle)
  })
  await compare('acquire and reconcile a stale lock', 500, (side, { namespace }) => async () => {
    const { lock: active } = await side.acquireDurableTurnLock(namespace, HOLDER)
    const policy = { probeSandbox: async () => ({ status: 'absent' }), graceMs: 0, log() {} }
    return (await side.reconcileStaleDurableTurnLock({ namespace, workspaceId, threadId, active, ...policy })).released
  })
  await compare("a request to the Durable Object's fetch", 500, (_, { namespace }) => async () => {
    const init = { method: 'POST', body: JSON.stringify(HOLDER) }
    return (await namespace.get('channel').fetch('https://channel.test/chat-turn-lock/release', init)).json()
  })
  await compare('forward an upgrade', 500, (side, { namespace }) => {
    const handle = side.createTurnStreamUpgradeHandler({ namespace, authorize: async () => ({ ok: true }) })
    const url = `https://app.test/api/session-stream?workspaceId=${workspaceId}`
    return async () => (await handle(new Request(url, { headers: { Upgrade: 'websocket' } }))).status
  })

  for (const viewers of [1, 1000]) {
    await compare(`broadcast to ${viewers.toLocaleString('en-US')} on the harness`, 500, async (side, harness) => {
      const sockets = await Promise.all(Array.from({ length: viewers }, () => connect(harness.channel)))
      return () => emit(side, harness.namespace, EVENT).then(() => sockets[0].frames.length)
    })
  }
  await compare('broadcast an event of 1 MB', 10, (side, { namespace }) => {
    const event = { type: 'tool.result', data: { output: 'A line of "output", é\n'.repeat(45_000) } }
    return () => emit(side, namespace, event)
  })
  await compare('sync a viewer that missed 2,000 events', 20, async (side, { namespace, channel }) => {
    for (let sent = 0; sent < 2000; sent++) await emit(side, namespace, EVENT)
    return async () => (await connect(channel)).frames.length
  })
  await compare('workspace signals, among 100 threads', 500, (side, { namespace }) => async (done) => {
    await side.broadcastWorkspaceActivity(namespace, workspaceId, `thread-${done % 100}`, 'start')
    await side.broadcastThreadCreated(namespace, workspaceId, { threadId, title: 'Title' })
  })

  await compare(
    'append one stored event',
    500,
    (_, { store }) =>
      (done) =>
        store.append('turn', [{ seq: done + 1, event: 'x' }]),
  )
  const rows = rowsOf(10_000)
  await compare(
    'append 10,000 stored events at once',
    1,
    (_, { store }) =>
      () =>
        store.append('turn', rows),
  )
  await compare('read 10,000 stored events', 1, async (_, { store }) => {
    await store.append('turn', rows)
    return () => store.read('turn', 0)
  })
  await compare("set and get a turn's status", 500, (_, { store }) => async () => {
    await store.setStatus('turn', 'running')
    return store.getStatus('turn')
  })
  const fillScope = async (_, { store }) => {
    for (let turn = 0; turn < 100; turn++) await store.setStatus(`${executionId}-${turn}`, 'complete', threadId)
    return async (done) => {
      await store.setStatus(`turn-${done}`, done % 50 ? 'complete' : 'running', threadId)
      return (await store.listRunning(threadId)).length
    }
  }
  await compare('set a status and list running turns, in a full scope', 300, fillScope)
}
