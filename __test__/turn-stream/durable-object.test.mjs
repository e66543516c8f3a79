import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as ours from 'turnkeep/turn-stream'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { COMPLETED, emit, freezeClock, labels, postTo, STARTED, turn } from './helpers.mjs'
import { randomRequest, send } from './request-model.mjs'

const original = await importOriginal('turn-stream')

/** A channel over `values`, which clones as Cloudflare's storage does. `beforeCall` may throw. */
function channelOver(values, { TurnStreamDO }, beforeCall = () => {}) {
  const methods = {
    get: (key) => structuredClone(values.get(key)),
    put: (key, value) => void values.set(key, structuredClone(value)),
    delete: (key) => values.delete(key),
    list: ({ prefix, start }) =>
      new Map(
        [...values].filter(([key]) => key.startsWith(prefix) && key >= start).sort(([a], [b]) => (a < b ? -1 : 1)),
      ),
  }
  const storage = {}
  for (const [name, method] of Object.entries(methods)) {
    storage[name] = async (...args) => {
      beforeCall()
      return method(...args)
    }
  }
  const { namespace, channel } = ours.createMemoryTurnStreamHarness((state) => new TurnStreamDO({ ...state, storage }))
  return { namespace, channel }
}

test('it stores what the original stores, so either reads what the other wrote', async (t) => {
  const clock = freezeClock(t)
  const random = createRandom()
  const [mixed, reference] = [new Map(), new Map()]
  for (let step = 0; step < 1500; step++) {
    clock.now += random.pick([0, 1, 60_000, 400_000])
    const request = randomRequest(random, clock.now)
    const actual = await send(channelOver(mixed, step % 4 ? ours : original).namespace, request)
    const expected = await send(channelOver(reference, original).namespace, request)
    assertSame([actual, mixed], [expected, reference], request)
  }
})

test('a full scope index is trimmed as the original trims it', async (t) => {
  const clock = freezeClock(t)
  const random = createRandom()
  const stored = [new Map(), new Map()]
  const namespaces = [channelOver(stored[0], ours).namespace, channelOver(stored[1], original).namespace]
  for (let step = 0; step < 300; step++) {
    clock.now += random.below(2)
    const body = JSON.stringify({ turnId: `t${random.below(200)}`, status: random.pick(['running', 'complete']) })
    for (const namespace of namespaces) await postTo(namespace, 'scope', ours.TURN_STREAM_PATHS.scopeStatusSet, body)
  }
  assertSame(...stored)
})

test("viewers are sent the original's frames, byte for byte", async (t) => {
  freezeClock(t)
  const random = createRandom()
  const harnesses = [ours, original].map((side) => side.createMemoryTurnStreamHarness())
  const viewers = [[], []]
  for (let step = 0; step < 300; step++) {
    const data = {
      executionId: random.pick([`run-${step >> 4}`, `run-${step >> 4}`, undefined, 7]),
      sessionId: random.pick(['session', '', undefined]),
      threadId: random.string(),
      phase: random.pick(['start', 'end']),
      text: random.string(),
    }
    const event = {
      ...random.pick([{}, { seq: 0 }]),
      type: random.pick(['text', 'thread.activity', 'thread.created']),
      data,
    }
    const body = JSON.stringify(random.chance(0.95) ? event : random.pick([5, 'text', [], { data: null }]))
    const viewer = {
      sessionId: 'session',
      scope: random.pick(['thread', 'workspace']),
      afterSeq: random.below(4) - 0.5,
    }
    for (const [index, { namespace, channel }] of harnesses.entries()) {
      await postTo(namespace, 'channel', ours.TURN_STREAM_PATHS.broadcast, body)
      if (step % 20 === 0) viewers[index].push((await channel('channel').connect(viewer)).frames)
    }
  }
  assert.deepEqual(...viewers)
})

test('a storage failure at any step sends nothing, skips no seq and wedges nothing', async () => {
  const failure = new Error('storage failed')
  for (const failingCall of [1, 2]) {
    let countdown = -1
    const { namespace, channel } = channelOver(new Map(), ours, () => {
      if (--countdown === 0) throw failure
    })
    const viewer = await channel('acme:thread').connect({ sessionId: 'thread', scope: 'thread' })
    await ours.acquireDurableTurnLock(namespace, turn('run'))
    await emit(namespace, 'run', STARTED)

    countdown = failingCall
    const terminal = JSON.stringify({ type: COMPLETED, data: { executionId: 'run' } })
    await assert.rejects(postTo(namespace, 'acme:thread', '/broadcast', terminal), (error) => error === failure)
    await emit(namespace, 'run', COMPLETED)
    assert.deepEqual(labels(viewer.frames.map((frame) => JSON.parse(frame))), ['run:1', 'run:2'])
    assert.equal((await ours.acquireDurableTurnLock(namespace, turn('next'))).acquired, true)
  }
})

test('a lock that the original stored with no expiry still holds', async () => {
  for (const ttlMs of [Infinity, '1000']) {
    const lock = original.createTurnLock(turn('run', { lockId: 'key' }), Date.now(), ttlMs)
    const { namespace } = channelOver(new Map([['chatTurnLock', lock]]), ours)
    assert.equal((await ours.acquireDurableTurnLock(namespace, turn('next'))).acquired, false)
  }
})

test('a lock with no expiry is stored and shown as the original does', async (t) => {
  freezeClock(t)
  const observe = async (side) => {
    const create = (state) => new side.TurnStreamDO(state, undefined, { lockTtlMs: Infinity })
    const { namespace, channel } = side.createMemoryTurnStreamHarness(create)
    const { instance } = channel('acme:thread')
    const acquired = await side.acquireDurableTurnLock(namespace, turn('run', { lockId: 'key' }))
    return [acquired, await instance.loadActiveLock(), await instance.state.storage.get('chatTurnLock')]
  }
  assertSame(await observe(ours), await observe(original))
})

test("the endpoints use a subclass's loadActiveLock, as the original's do", async (t) => {
  freezeClock(t)
  const observe = async (side) => {
    let calls = 0
    class Migrating extends side.TurnStreamDO {
      async loadActiveLock(now) {
        calls++
        return (await super.loadActiveLock(now)) ?? (await this.state.storage.get('legacyLock')) ?? null
      }
    }
    const { namespace, channel } = side.createMemoryTurnStreamHarness((state) => new Migrating(state))
    const { storage } = channel('acme:thread').instance.state
    const holder = turn('run', { lockId: 'key' })
    await storage.put('legacyLock', side.createTurnLock(turn('legacy', { lockId: 'old' }), Date.now()))
    const results = [await side.acquireDurableTurnLock(namespace, holder)]
    await storage.delete('legacyLock')
    results.push(await side.acquireDurableTurnLock(namespace, holder))
    await emit(namespace, 'run', STARTED)
    await emit(namespace, 'run', COMPLETED)
    return [results, await side.releaseDurableTurnLock(namespace, holder), calls]
  }
  assertSame(await observe(ours), await observe(original))
})

test('an expired lock from an overridden loadActiveLock does not hold', async () => {
  class Remembering extends ours.TurnStreamDO {
    async loadActiveLock() {
      return ours.createTurnLock(turn('old', { lockId: 'old' }), 0)
    }
  }
  const { namespace } = ours.createMemoryTurnStreamHarness((state) => new Remembering(state))
  assert.equal((await ours.acquireDurableTurnLock(namespace, turn('run'))).acquired, true)
})

test('one acquire wins when loadActiveLock is overridden and slow', async () => {
  class Slow extends ours.TurnStreamDO {
    async loadActiveLock(now) {
      const lock = await super.loadActiveLock(now)
      await new Promise((resolve) => setTimeout(resolve))
      return lock
    }
  }
  const { namespace } = ours.createMemoryTurnStreamHarness((state) => new Slow(state))
  const results = await Promise.all(['a', 'b', 'c'].map((id) => ours.acquireDurableTurnLock(namespace, turn(id))))
  assert.equal(results.filter((result) => result.acquired).length, 1)
})

test('a hand-written broadcast, and an upgrade by POST, are treated as the original treats them', async () => {
  const observe = async (side) => {
    const { namespace, channel } = side.createMemoryTurnStreamHarness()
    const { frames } = await channel('channel').connect({ sessionId: 'thread', scope: 'thread' })
    const body = '{\r\n "type": "a", "type": "\\u0062", "data": { "executionId": "run", "2": 1.0, "1": 1e999 }\r\n}'
    await postTo(namespace, 'channel', '/broadcast', body)
    const upgrade = { method: 'POST', body, headers: { Upgrade: 'websocket' } }
    return [frames, (await namespace.get('channel').fetch('https://channel.test/broadcast', upgrade)).status]
  }
  assert.deepEqual(await observe(ours), await observe(original))
})

test('only the first well-formed sync of a viewer counts', async () => {
  const { namespace, channel } = ours.createMemoryTurnStreamHarness()
  await emit(namespace, 'run', STARTED)
  const frames = []
  let attachment = { sessionId: 'thread', scope: 'thread', synced: false }
  const socket = {
    send: (frame) => frames.push(frame),
    serializeAttachment: (value) => (attachment = value),
    deserializeAttachment: () => attachment,
  }
  const say = (message) => channel('acme:thread').instance.webSocketMessage(socket, message)
  const oversized = JSON.stringify({ type: 'sync', padding: ' '.repeat(2 ** 16) })
  for (const message of ['', 'null', '{"type":"ping"}', new ArrayBuffer(2), oversized]) await say(message)
  assert.deepEqual([frames.length, attachment.synced], [0, false])
  await Promise.all([say('{"type":"sync"}'), say('{"type":"sync"}')])
  assert.deepEqual([frames.length, attachment.synced], [1, true])
})

test('a body without end is refused at 64 MiB', async () => {
  const chunk = new Uint8Array(2 ** 20)
  const body = new ReadableStream({ pull: (controller) => controller.enqueue(chunk) })
  const stub = ours.createMemoryTurnStreamHarness().namespace.get('channel')
  const response = await stub.fetch('https://channel.test/broadcast', { method: 'POST', body, duplex: 'half' })
  assert.deepEqual(
    [response.status, await response.json()],
    [413, { error: 'Request body is over the limit of 64 MiB' }],
  )
})

test('other methods are not allowed, and internal operations have no URL', async () => {
  const { namespace } = ours.createMemoryTurnStreamHarness()
  assert.equal((await namespace.get('channel').fetch('https://channel.test/broadcast')).status, 405)
  assert.equal((await postTo(namespace, 'channel', '/load-lock', '{}')).status, 404)
})

test('options may be text, as environment variables are', async () => {
  const options = { lockTtlMs: '60000', maxSegmentEvents: '1' }
  const { namespace, channel } = ours.createMemoryTurnStreamHarness(undefined, options)
  const { lock } = await ours.acquireDurableTurnLock(namespace, turn('run'))
  assert.equal(lock.expiresAt - lock.startedAt, 60_000)
  for (const type of [STARTED, 'text']) await emit(namespace, 'run', type)
  assert.equal((await channel('acme:thread').connect({ sessionId: 'thread', scope: 'thread' })).frames.length, 1)
})

test('an option that reads as no number is a TypeError', async () => {
  const { namespace } = ours.createMemoryTurnStreamHarness(undefined, { lockTtlMs: '30 minutes' })
  await assert.rejects(ours.acquireDurableTurnLock(namespace, turn('run')), { name: 'TypeError', message: /lockTtlMs/ })
})
