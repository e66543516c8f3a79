import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as ours from 'turnkeep/turn-stream'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { COMPLETED, labels, STARTED } from './helpers.mjs'

const original = await importOriginal('turn-stream')
const append = (store, executionId, type, maxEvents) =>
  ours.appendSegmentEvent(store, executionId, { type, data: { executionId }, timestamp: 0 }, maxEvents)

function assertAgrees(name, makeArguments) {
  const random = createRandom()
  for (let round = 0; round < 1000; round++) {
    const args = makeArguments(random)
    const [mine, theirs] = [structuredClone(args), structuredClone(args)]
    assertSame([ours[name](...mine), mine], [original[name](...theirs), theirs], [name, args])
  }
}

const randomId = (random) => random.pick(['a', 'a', 'a', '\ud83d', '\ud83e', random.string()])
const randomLock = (random) => ({
  extra: true,
  workspaceId: randomId(random),
  threadId: randomId(random),
  scope: random.pick(['thread', 'workspace', undefined]),
  executionId: randomId(random),
  lockId: randomId(random),
  startedAt: random.number(),
  expiresAt: random.number(),
  ...(random.chance(0.5) && { turnId: randomId(random) }),
})

test('every export of the original is there, with the same constants', () => {
  assert.deepEqual(Object.keys(ours), [...Object.keys(original), 'renewDurableTurnLock'].sort())
  for (const [name, value] of Object.entries(original))
    if (typeof value !== 'function') assertSame(ours[name], value, name)
})

test('keys agree with the original', () => {
  const scope = (random) => random.pick(['thread', 'workspace', undefined])
  for (const name of Object.keys(original).filter((key) => key.endsWith('ChannelKey'))) {
    assertAgrees(name, (random) => [random.string(), random.string(), scope(random)])
  }
  assertAgrees('turnEventStorageKey', (random) => [random.number()])
  assertAgrees('isTerminalRunEvent', (random) => [
    random.pick([COMPLETED, STARTED, 'session.run.failed', 'session.run.faile\u0164', random.string(), undefined]),
  ])
})

test('locks and fences agree with the original', () => {
  assertAgrees('activeTurnLock', (random) => [random.pick([randomLock(random), undefined]), random.number()])
  assertAgrees('createTurnLock', (random) => [randomLock(random), random.number(), random.pick([undefined, 5, 0.5])])
  assertAgrees('turnLockMatchesRelease', (random) => [
    randomLock(random),
    { executionId: randomId(random), lockId: random.pick([randomId(random) || 'a', undefined, null]) },
  ])
  assertAgrees('interruptedReleaseApplies', (random) => [
    randomLock(random),
    {
      threadId: randomId(random),
      interruptedAt: random.number() || 0,
      turnId: random.pick([randomId(random), undefined]),
    },
  ])
})

test('an empty lockId and an interruptedAt that is no number fail the fences', () => {
  const lock = ours.createTurnLock({ threadId: 'thread', executionId: 'run', lockId: 'key' }, 1)
  assert.equal(ours.turnLockMatchesRelease(lock, { executionId: 'run', lockId: '' }), false)
  for (const interruptedAt of [NaN, undefined]) {
    assert.equal(ours.interruptedReleaseApplies(lock, { threadId: 'thread', interruptedAt }), false)
  }
})

test('dates and numerals count as numbers, as they do in the original', () => {
  const amount = (random) => random.pick([(n) => n, String, (n) => new Date(n)])(random.below(4))
  const lock = (random) => ({ ...randomLock(random), startedAt: random.below(4), expiresAt: random.below(4) })
  assertAgrees('activeTurnLock', (random) => [lock(random), amount(random)])
  assertAgrees('activeTurnLock', (random) => [{ ...lock(random), expiresAt: amount(random) }, random.below(4)])
  assertAgrees('interruptedReleaseApplies', (random) => [
    lock(random),
    { threadId: 'a', interruptedAt: amount(random) },
  ])
  assertAgrees('pruneStaleThreads', (random) => [new Map([['a', 1]]), amount(random), amount(random)])
  assertAgrees('turnEventStorageKey', (random) => [random.pick([String, BigInt])(random.below(99))])
  assertAgrees('appendSegmentEvent', () => [ours.createSegmentStore(), 'run', { type: 'text' }, '5'])
})

test("the caller's own lock and event data come back", () => {
  const lock = Object.freeze({ scope: 'thread', expiresAt: 2 })
  assert.equal(ours.activeTurnLock(lock, 1), lock)
  const event = Object.freeze({ type: 'text', data: {} })
  assert.equal(ours.appendSegmentEvent(ours.createSegmentStore(), 'run', event).data, event.data)
})

test('stale threads are pruned as the original prunes them', () => {
  assertAgrees('pruneStaleThreads', (random) => [
    new Map(random.list(5, () => [random.string(), random.number()])),
    random.number(),
    random.number(),
  ])
})

test('segments agree with the original while executions follow one another', () => {
  const random = createRandom()
  for (const maxEvents of [undefined, 1, 2.5, 7, Infinity, NaN]) {
    const stores = [ours.createSegmentStore(), original.createSegmentStore()]
    let execution = 0
    for (let step = 0; step < 300; step++) {
      const type = random.pick([STARTED, COMPLETED, ...Array(12).fill('text')])
      const isFinished = stores[1].segments.get(`${execution}`)?.terminal
      if (random.chance(0.05) || (isFinished && type === STARTED)) execution++
      const event = { ...(random.chance(0.2) && { seq: 99 }), type, timestamp: step }
      const afterSeq = random.pick([random.below(12), random.number()])
      const [mine, theirs] = [ours, original].map((side, index) => [
        side.appendSegmentEvent(stores[index], `${execution}`, event, maxEvents),
        side.replayActiveSegment(stores[index], afterSeq),
        stores[index],
      ])
      assertSame(mine, theirs, { step, maxEvents, afterSeq })
    }
  }
})

test('a store built by hand is read as the original reads it', () => {
  const segment = (random) => ({
    events: random.list(5, () => ({ type: 'text', seq: random.pick([1, 2, 3, 4, 5, undefined]) })),
    maxSeq: random.below(9),
    terminal: random.chance(0.2),
  })
  const store = (random) => ({
    segments: new Map(['a', 'b', ''].map((id) => [id, segment(random)])),
    activeExecutionId: random.pick(['a', 'c', '', null]),
  })
  assertAgrees('replayActiveSegment', (random) => [store(random), random.below(6) - 1])
  assertAgrees('appendSegmentEvent', (random) => [store(random), random.pick(['a', 'b', 'c']), { type: 'text' }, 2])
})

test('a late event is numbered, and leaves the store as it was', () => {
  const store = ours.createSegmentStore()
  for (let execution = 0; execution <= 65; execution++) append(store, `${execution}`, STARTED)
  const before = structuredClone(store)
  assert.deepEqual(labels([append(store, '1', 'text'), append(store, '1', COMPLETED)]), ['1:2', '1:3'])
  assertSame(store, before)

  append(store, '1', STARTED)
  assert.deepEqual(labels(ours.replayActiveSegment(store, 0)), ['1:4'])
  append(store, '0', 'text')
  assert.deepEqual(labels(ours.replayActiveSegment(store, 0)), ['0:1'])
})

test('a finished execution that starts again drops its old events', () => {
  const store = ours.createSegmentStore()
  for (const type of [STARTED, COMPLETED, STARTED]) append(store, 'run', type)
  assert.deepEqual(labels(ours.replayActiveSegment(store, 0)), ['run:3'])
})

test('a full segment is trimmed in place', () => {
  const store = ours.createSegmentStore()
  append(store, 'run', STARTED, 1)
  const { events } = store.segments.get('run')
  append(store, 'run', 'text', 1)
  assert.deepEqual(labels(events), ['run:2'])
})

test('maxEvents 0 keeps nothing', () => {
  const store = ours.createSegmentStore()
  assert.deepEqual(labels([append(store, 'run', STARTED, 0), append(store, 'run', 'text', 0)]), ['run:1', 'run:2'])
  assert.deepEqual(ours.replayActiveSegment(store, 0), [])
})

test('a wrong type or a throwing getter is an error that leaves the store alone', () => {
  const store = ours.createSegmentStore()
  const failure = new Error('getter')
  const event = {
    type: 'text',
    get data() {
      throw failure
    },
  }
  assert.throws(() => ours.appendSegmentEvent(store, 'run', event), failure)
  assert.throws(() => append(store, 'run', 'text', 'five'), {
    name: 'TypeError',
    message: 'maxEvents must be a number',
  })
  assert.throws(() => ours.createTurnLock({}, new Date()), { name: 'TypeError', message: 'now must be a number' })
  assert.throws(() => ours.turnEventStorageKey(Symbol()), TypeError)
  assert.deepEqual(store, ours.createSegmentStore())
})
