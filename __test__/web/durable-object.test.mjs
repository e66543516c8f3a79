import assert from 'node:assert/strict'
import { on } from 'node:events'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'

import { WebSocket } from 'ws'

import { scratchDirectory } from '../support/environment.mjs'
import { durableObjects, ORIGINAL_TURN_STREAM, startWorker } from './worker.mjs'

const THREAD = { workspaceId: 'acme', threadId: 'thread' }
const LOCK = { ...THREAD, scope: 'thread', executionId: 'run', lockId: 'lock' }
const AWKWARD = '\ufeffNUL \0, half an emoji \ud83d, and 漢字'

async function start(t, options) {
  const worker = await startWorker(fileURLToPath(new URL('workers/turns.mjs', import.meta.url)), {
    durableObjects,
    ...options,
  })
  let stopping
  const stop = () => (stopping ??= worker.dispose())
  t.after(stop)
  const call = async (...body) =>
    (await worker.dispatchFetch('http://app/', { method: 'POST', body: JSON.stringify(body) })).json()

  async function view(query, sync) {
    const socket = new WebSocket(`ws://${(await worker.ready).host}/api/session-stream?${new URLSearchParams(query)}`)
    socket.on('open', () => socket.send(JSON.stringify({ type: 'sync', ...sync })))
    const frames = on(socket, 'message')
    t.after(() => socket.terminate())
    return async () => JSON.parse((await frames.next()).value[0])
  }
  return { call, view, stop }
}

test('one of ten concurrent acquires wins, and only it can renew and release', async (t) => {
  const { call } = await start(t)
  const attempts = Array.from({ length: 10 }, (_, index) =>
    call('acquireDurableTurnLock', { ...LOCK, lockId: `lock-${index}` }),
  )
  const winners = (await Promise.all(attempts)).filter((result) => result.acquired)
  assert.equal(winners.length, 1)
  const held = { ...LOCK, lockId: winners[0].lock.lockId }
  assert.equal((await call('renewDurableTurnLock', LOCK)).renewed, false)
  assert.equal((await call('renewDurableTurnLock', held)).renewed, true)
  assert.deepEqual(await call('releaseDurableTurnLock', LOCK), { released: false })
  assert.deepEqual(await call('releaseDurableTurnLock', held), { released: true })
})

test('a viewer replays from its cursor, and goes on live', async (t) => {
  const { call, view } = await start(t)
  const say = (type, text) =>
    call('broadcastTurnStreamEvent', { ...THREAD, executionId: 'run', event: { type, data: { text } } })
  await call('acquireDurableTurnLock', LOCK)
  await say('session.run.started')
  await say('delta', AWKWARD)

  const next = await view(THREAD, { afterSeq: 1 })
  const replayed = await next()
  assert.deepEqual([replayed.seq, replayed.data.text], [2, AWKWARD])
  await say('session.run.completed')
  assert.equal((await next()).seq, 3)

  assert.equal((await call('acquireDurableTurnLock', LOCK)).acquired, true)
  const late = await view(THREAD, { afterSeq: 2, executionId: 'run' })
  assert.equal((await late()).type, 'session.run.completed')
})

for (const [name, writer, reader] of [
  ['reads what the original stored', ORIGINAL_TURN_STREAM, undefined],
  ['stores what the original reads', undefined, ORIGINAL_TURN_STREAM],
]) {
  test(name, async (t) => {
    const durableObjectsPersist = scratchDirectory(t)
    const rows = [
      { seq: 1, event: 'first' },
      { seq: 2, event: AWKWARD },
    ]
    const before = await start(t, { alias: writer, durableObjectsPersist })
    const { lock } = await before.call('acquireDurableTurnLock', LOCK)
    await before.call('append', 'turn', rows)
    await before.call('setStatus', 'turn', 'running', 'scope')
    await before.call('broadcastWorkspaceActivity', 'acme', 'thread', 'start')
    await before.stop()

    const { call, view, stop } = await start(t, { alias: reader, durableObjectsPersist })
    assert.deepEqual(await call('acquireDurableTurnLock', { ...LOCK, lockId: 'other' }), {
      acquired: false,
      active: lock,
    })
    assert.deepEqual(await call('read', 'turn', 0), rows)
    assert.equal(await call('getStatus', 'turn'), 'running')
    assert.deepEqual(await call('listRunning', 'scope'), ['turn'])
    const next = await view({ workspaceId: 'acme' })
    assert.deepEqual((await next()).data, { threadId: 'thread', phase: 'start', sessionId: 'acme' })
    assert.deepEqual(await call('releaseDurableTurnLock', LOCK), { released: true })
    await stop()
  })
}
