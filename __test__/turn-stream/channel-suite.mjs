// What every backend must do. `open(test, options)` gives `{ namespace, watch }`, and `watch(target, sync)` gives a
// synced viewer whose `events()` are all that it has been sent so far.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'

import {
  acquireDurableTurnLock as acquire,
  broadcastThreadCreated,
  broadcastTurnStreamEvent,
  broadcastWorkspaceActivity,
  createDurableObjectTurnEventStore,
  reconcileStaleDurableTurnLock,
  releaseDurableTurnLock as release,
  releaseInterruptedDurableTurnLock as interrupt,
  renewDurableTurnLock as renew,
  TURN_LOCK_TTL_MS,
  TURN_STREAM_PATHS,
  TURN_STREAM_STORAGE_KEYS,
  TurnStreamDO,
} from 'turnkeep/turn-stream'

import { importOriginal } from '../peers/index.mjs'
import { AWKWARD_STRINGS } from '../support/random.mjs'
import { COMPLETED, createGate, emit, freezeClock, labels, postTo, STARTED, THREAD, turn } from './helpers.mjs'
import { compareWithOriginal } from './request-model.mjs'

const original = await importOriginal('turn-stream')
const range = (length) => Array.from({ length }, (_, index) => index + 1)

export function describeChannel(name, open, { skip } = {}) {
  describe(`${name}: locks`, { skip }, () => testLocks(open))
  describe(`${name}: viewers`, { skip }, () => testViewers(open))
  describe(`${name}: stored turns`, { skip }, () => testStoredTurns(open))
  describe(`${name}: subclasses`, { skip }, () => testSubclasses(open))
  describe(`${name}: requests`, { skip }, () => testRequests(open))
}

function testLocks(open) {
  test('one of many concurrent acquires wins', async (t) => {
    const { namespace } = await open(t)
    const results = await Promise.all(range(10).map((n) => acquire(namespace, turn(`run-${n}`))))
    const winners = results.filter((result) => result.acquired)
    assert.equal(winners.length, 1)
    for (const result of results) assert.deepEqual(result.active ?? result.lock, winners[0].lock)
  })

  test('a late release, renewal or terminal event of an earlier turn leaves its successor alone', async (t) => {
    const clock = freezeClock(t)
    const { namespace } = await open(t)
    const { lock: earlier } = await acquire(namespace, turn('earlier'))
    clock.now += TURN_LOCK_TTL_MS
    assert.deepEqual(await renew(namespace, earlier), { renewed: false })
    const { lock: successor } = await acquire(namespace, turn('successor'))

    assert.deepEqual(await release(namespace, earlier), { released: false })
    assert.deepEqual(await renew(namespace, earlier), { renewed: false })
    assert.equal(await interrupt(namespace, { ...THREAD, interruptedAt: clock.now - 1 }), false)
    await emit(namespace, 'earlier', COMPLETED)
    assert.deepEqual(await acquire(namespace, turn('third')), { acquired: false, active: successor })
  })

  test('renewal keeps a long turn locked, for its holder only', async (t) => {
    const clock = freezeClock(t)
    const { namespace } = await open(t, { lockTtlMs: 100 })
    const { lock } = await acquire(namespace, turn('long', { turnId: 'turn' }))
    clock.now += 99
    assert.deepEqual(await renew(namespace, { ...lock, lockId: 'guess' }), { renewed: false })
    assert.deepEqual(await renew(namespace, lock), { renewed: true, lock: { ...lock, expiresAt: clock.now + 100 } })
    clock.now += 99
    assert.equal((await acquire(namespace, turn('second'))).acquired, false)
    clock.now += 1
    assert.equal((await acquire(namespace, turn('second'))).acquired, true)
  })

  test('a lock with no expiry holds', async (t) => {
    const { namespace } = await open(t, { lockTtlMs: Infinity })
    const { lock } = await acquire(namespace, turn('first'))
    assert.equal(lock.expiresAt, null)
    assert.deepEqual(await acquire(namespace, turn('second')), { acquired: false, active: lock })
  })

  test('a workspace whose key collides with another sees neither its lock nor its replay', async (t) => {
    const { namespace, watch } = await open(t)
    const [ours, theirs] = [
      { workspaceId: 'a', threadId: 'b:c' },
      { workspaceId: 'a:b', threadId: 'c' },
    ]
    await acquire(namespace, turn('secret', theirs))
    await broadcastTurnStreamEvent(namespace, { ...theirs, executionId: 'secret', event: { type: STARTED } })

    await assert.rejects(acquire(namespace, turn('run', ours)), /status 400: Channel key collision/)
    assert.deepEqual(await (await watch(ours)).events(), [])
    assert.deepEqual(labels(await (await watch(theirs)).events()), ['secret:1'])
  })

  for (const [path, probes] of Object.entries({
    'an absent sandbox': { sandbox: { status: 'absent' } },
    'a finished session': { sandbox: { status: 'running' }, session: { reachable: true, terminal: true } },
    'an unreachable session': { sandbox: { status: 'running' }, session: { reachable: false } },
  })) {
    test(`a successor that takes the lock during the probe of ${path} keeps it`, async (t) => {
      const clock = freezeClock(t)
      const { namespace } = await open(t)
      const { lock: active } = await acquire(namespace, turn('stale'))
      clock.now += 600_000
      const { released } = await reconcileStaleDurableTurnLock({
        namespace,
        ...THREAD,
        active,
        log() {},
        async probeSandbox() {
          clock.now += 1
          await release(namespace, active)
          await acquire(namespace, turn('successor'))
          return probes.sandbox
        },
        probeSession: async () => probes.session,
      })
      assert.equal(released, false)
      assert.equal((await acquire(namespace, turn('third'))).active.executionId, 'successor')
    })
  }
}

function testViewers(open) {
  test('a viewer is replayed what it missed, then sent live events', async (t) => {
    const { namespace, watch } = await open(t)
    for (const type of [STARTED, 'text', 'text']) await emit(namespace, 'run', type)
    const viewer = await watch(THREAD, { afterSeq: 1 })
    await emit(namespace, 'run', 'text', { text: 'half \ud83d and \0' })
    const events = await viewer.events()
    assert.deepEqual(labels(events), ['run:2', 'run:3', 'run:4'])
    assert.equal(events[2].data.text, 'half \ud83d and \0')
  })

  test('a viewer that names its execution gets its tail, even when it has finished', async (t) => {
    const { namespace, watch } = await open(t)
    for (const type of [STARTED, 'text', COMPLETED]) await emit(namespace, 'run', type)
    const replay = async (sync) => labels(await (await watch(THREAD, sync)).events())
    assert.deepEqual(await replay({ afterSeq: 1, executionId: 'run' }), ['run:2', 'run:3'])
    assert.deepEqual(await replay({ afterSeq: 1 }), [])
    assert.deepEqual(await replay({ afterSeq: 1, executionId: 'earlier' }), [])

    for (const type of [STARTED, 'text']) await emit(namespace, 'next', type)
    assert.deepEqual(await replay({ afterSeq: 3, executionId: 'run' }), ['next:1', 'next:2'])
  })

  test('a terminal event that races a reconnect arrives once', async (t) => {
    const { namespace, watch } = await open(t)
    for (const round of range(6)) {
      const executionId = `run-${round}`
      await emit(namespace, executionId, STARTED)
      const connecting = watch(THREAD, { afterSeq: 1, executionId })
      for (const _ of range(round * 2)) await emit(namespace, executionId, 'text')
      await emit(namespace, executionId, COMPLETED)
      const seqs = (await (await connecting).events()).map((event) => event.seq)
      assert.deepEqual(seqs, range(round * 2 + 2).slice(1))
    }
  })

  test('a late event of a replaced execution is sent, and leaves the live turn alone', async (t) => {
    const { namespace, watch } = await open(t)
    await emit(namespace, 'old', STARTED)
    await emit(namespace, 'new', STARTED)
    const live = await watch(THREAD)
    await emit(namespace, 'old', 'text')
    await emit(namespace, 'old', COMPLETED)
    await emit(namespace, 'new', 'text')
    assert.deepEqual(labels(await live.events()), ['new:1', 'old:2', 'old:3', 'new:2'])
    assert.deepEqual(labels(await (await watch(THREAD)).events()), ['new:1', 'new:2'])

    await emit(namespace, 'old', STARTED)
    assert.deepEqual(labels(await (await watch(THREAD)).events()), ['old:4'])
  })

  test('the last 64 replaced executions are remembered', async (t) => {
    const { namespace, watch } = await open(t)
    await Promise.all(range(66).map((n) => emit(namespace, `${n}`, STARTED)))
    await emit(namespace, '2', 'text')
    assert.deepEqual(labels(await (await watch(THREAD)).events()), ['66:1'])
    await emit(namespace, '1', 'text')
    assert.deepEqual(labels(await (await watch(THREAD)).events()), ['1:1'])
  })

  test('a finished execution that starts again replays its new events only', async (t) => {
    const { namespace, watch } = await open(t)
    for (const type of [STARTED, COMPLETED, STARTED, 'text']) await emit(namespace, 'run', type)
    assert.deepEqual(labels(await (await watch(THREAD)).events()), ['run:3', 'run:4'])
  })

  for (const [maxSegmentEvents, kept] of [
    [2, ['run:4', 'run:5']],
    [0, []],
  ]) {
    test(`a replay window of ${maxSegmentEvents} limits replay and not live events`, async (t) => {
      const { namespace, watch } = await open(t, { maxSegmentEvents })
      const live = await watch(THREAD)
      await Promise.all(range(5).map(() => emit(namespace, 'run', 'text')))
      assert.equal((await live.events()).length, 5)
      assert.deepEqual(labels(await (await watch(THREAD)).events()), kept)
    })
  }

  test('a workspace viewer is replayed who is responding and the latest 50 threads', async (t) => {
    const clock = freezeClock(t)
    const { namespace, watch } = await open(t, { activityTtlMs: 100 })
    await broadcastWorkspaceActivity(namespace, 'acme', 'stale', 'start')
    clock.now += 101
    for (const threadId of ['9', 'ended', '1']) await broadcastWorkspaceActivity(namespace, 'acme', threadId, 'start')
    await broadcastWorkspaceActivity(namespace, 'acme', 'ended', 'end')
    await Promise.all(range(52).map((n) => broadcastThreadCreated(namespace, 'acme', { threadId: `t${n}`, title: '' })))

    const events = await (await watch({ workspaceId: 'acme' })).events()
    assert.deepEqual(events[0], {
      type: 'thread.activity',
      data: { threadId: '9', phase: 'start', sessionId: 'acme' },
      timestamp: clock.now,
    })
    const threadIds = events.map((event) => event.data.threadId)
    assert.deepEqual(threadIds, ['9', '1', ...range(50).map((n) => `t${n + 2}`)])
  })
}

function testStoredTurns(open) {
  test('event text comes back as it went in, through either package', async (t) => {
    const { namespace } = await open(t)
    const rows = AWKWARD_STRINGS.map((event, index) => ({ seq: index + 1, event }))
    const [ours, theirs] = [createDurableObjectTurnEventStore, original.createDurableObjectTurnEventStore].map(
      (create) => create(namespace),
    )
    await ours.append('\ud83d\0', rows)
    await theirs.append('\ud83e\0', rows.slice(5))
    assert.deepEqual(await theirs.read('\ud83d\0', 0), rows)
    assert.deepEqual(await ours.read('\ud83d\0', 3), rows.slice(3))
    assert.deepEqual(await ours.read('\ud83e\0', 0), rows.slice(5))
  })

  test('calls that are not awaited take effect in order', async (t) => {
    const store = createDurableObjectTurnEventStore((await open(t)).namespace)
    const calls = range(4).flatMap((seq) => [store.append('turn', [{ seq, event: 'text' }]), store.read('turn', 0)])
    const reads = (await Promise.all(calls)).filter(Boolean)
    for (const [index, read] of reads.entries()) assert.ok(read.length > index)
  })

  test('concurrent first status writes to a scope are all kept', async (t) => {
    const store = createDurableObjectTurnEventStore((await open(t)).namespace)
    const turnIds = ['__proto__', ...range(10).map((n) => `turn-${n}`)]
    await Promise.all(turnIds.map((turnId) => store.setStatus(turnId, 'running', 'scope')))
    assert.deepEqual((await store.listRunning('scope')).sort(), turnIds.sort())
  })

  test('a full scope forgets finished turns and never running ones', async (t) => {
    const store = createDurableObjectTurnEventStore((await open(t)).namespace)
    await Promise.all(range(220).map((n) => store.setStatus(`turn-${n}`, n % 2 ? 'running' : 'complete', 'scope')))
    assert.equal((await store.listRunning('scope')).length, 110)
  })
}

function testSubclasses(open) {
  test('a deferred release holds the lock until the subclass completes it', async (t) => {
    class Deferring extends TurnStreamDO {
      async shouldDeferLockRelease(executionId) {
        // Calling back in must not wait on the request that is asking.
        return (await this.loadActiveLock())?.executionId === executionId
      }
      async handleProductRequest(request) {
        return Response.json(await this.completeDeferredLockRelease(await request.text()))
      }
    }
    const { namespace } = await open(t, { durableObject: Deferring })
    const complete = async (executionId) => (await postTo(namespace, 'acme:thread', '/settle', executionId)).json()
    const { lock } = await acquire(namespace, turn('run'))
    assert.equal(await complete('run'), false)

    assert.deepEqual(await release(namespace, lock), { released: false, deferred: true })
    await emit(namespace, 'run', COMPLETED)
    assert.equal(await interrupt(namespace, { ...THREAD, interruptedAt: Date.now() }), false)
    assert.deepEqual((await acquire(namespace, turn('next'))).active, { ...lock, releasePending: true })
    assert.deepEqual([await complete('other'), await complete('run')], [false, true])
    assert.equal((await acquire(namespace, turn('next'))).acquired, true)
  })

  test('a slow hook blocks nothing, and its answer cannot free a successor', async (t) => {
    const clock = freezeClock(t)
    const [asked, answer] = [createGate(), createGate()]
    class Slow extends TurnStreamDO {
      shouldDeferLockRelease() {
        asked.open()
        return answer.opened
      }
    }
    const { namespace } = await open(t, { durableObject: Slow })
    await acquire(namespace, turn('first'))
    const interrupting = interrupt(namespace, { ...THREAD, scope: 'thread', interruptedAt: clock.now })
    await asked.opened
    clock.now += TURN_LOCK_TTL_MS
    assert.equal((await acquire(namespace, turn('successor'))).acquired, true)
    answer.open(false)
    assert.equal(await interrupting, false)
  })

  test('an error from a hook reaches the caller, frees no lock and loses no event', async (t) => {
    const failure = new Error('vault is down')
    class Failing extends TurnStreamDO {
      shouldDeferLockRelease = () => Promise.reject(failure)
    }
    const { namespace, watch } = await open(t, { durableObject: Failing })
    const { lock } = await acquire(namespace, turn('run'))
    await assert.rejects(release(namespace, lock), (error) => error === failure)
    assert.deepEqual((await acquire(namespace, turn('next'))).active, lock)

    const live = await watch(THREAD)
    const terminal = JSON.stringify({ type: COMPLETED, data: { executionId: 'run' } })
    await assert.rejects(postTo(namespace, 'acme:thread', '/broadcast', terminal), (error) => error === failure)
    assert.deepEqual(labels(await live.events()), ['run:1'])
    assert.deepEqual(labels(await (await watch(THREAD, { executionId: 'run' })).events()), ['run:1'])
    assert.deepEqual((await acquire(namespace, turn('next'))).active, { ...lock, releasePending: true })
  })

  test('an event sent while productSyncEvents is pending arrives once, after them', async (t) => {
    const [asked, answer] = [createGate(), createGate()]
    class Syncing extends TurnStreamDO {
      async productSyncEvents(scope, { sessionId }) {
        asked.open()
        await answer.opened
        return [{ type: 'card', seq: sessionId, data: { executionId: scope }, timestamp: 0 }]
      }
    }
    const { namespace, watch } = await open(t, { durableObject: Syncing })
    await emit(namespace, 'run', STARTED)
    const connecting = watch(THREAD)
    await asked.opened
    await emit(namespace, 'run', 'text')
    answer.open()
    const viewer = await connecting
    await emit(namespace, 'run', 'text')
    assert.deepEqual(labels(await viewer.events()), ['run:1', 'thread:thread', 'run:2', 'run:3'])
  })

  test("a subclass's own fetch sees our adapters' requests", async (t) => {
    const paths = []
    class Logging extends TurnStreamDO {
      fetch(request) {
        paths.push(new URL(request.url).pathname)
        return super.fetch(request)
      }
    }
    const { namespace } = await open(t, { durableObject: Logging })
    assert.equal((await acquire(namespace, turn('run'))).acquired, true)
    assert.deepEqual(paths, [TURN_STREAM_PATHS.lockAcquire])
  })

  test("a subclass's storage keeps its own values and shares the lock", async (t) => {
    let storage
    class Storing extends TurnStreamDO {
      constructor(state, ...rest) {
        super(state, ...rest)
        storage = state.storage
      }
    }
    const { namespace } = await open(t, { durableObject: Storing })
    const { lock } = await acquire(namespace, turn('run'))
    assert.deepEqual(await storage.get(TURN_STREAM_STORAGE_KEYS.lock), lock)
    await storage.put(TURN_STREAM_STORAGE_KEYS.lock, { ...lock, scope: undefined, note: 'kept' })
    assert.deepEqual((await acquire(namespace, turn('next'))).active, { ...lock, note: 'kept' })

    const value = { when: new Date(5), files: new Map([['a', new Uint8Array([1, 2])]]) }
    for (const key of ['vault:2', 'vault:1', 'vault:3', 'vaulted']) await storage.put(key, value)
    assert.deepEqual([await storage.delete('vault:3'), await storage.delete('vault:3')], [true, false])
    assert.deepEqual([...(await storage.list({ prefix: 'vault:' })).keys()], ['vault:1', 'vault:2'])
    assert.deepEqual(await storage.list({ prefix: 'vault:', start: 'vault:2' }), new Map([['vault:2', value]]))
    assert.equal(await storage.get('absent'), undefined)
  })
}

function testRequests(open) {
  test('random requests get the replies that the original gives', async (t) => {
    const clock = freezeClock(t)
    await compareWithOriginal((await open(t)).namespace, clock, 400)
  })

  test('a body that the original throws on gets a 400, and stores nothing', async (t) => {
    const { namespace } = await open(t)
    for (const [path, body] of [
      [TURN_STREAM_PATHS.broadcast, 'null'],
      [TURN_STREAM_PATHS.broadcast, '{"type":'],
      [TURN_STREAM_PATHS.broadcast, '{"line\nbreak":1}'],
      [TURN_STREAM_PATHS.turnEventsAppend, '{"events":[{"seq":1,"event":"a"},null]}'],
    ]) {
      assert.equal((await postTo(namespace, 'turn:turn', path, body)).status, 400)
    }
    assert.deepEqual(await createDurableObjectTurnEventStore(namespace).read('turn', 0), [])
  })

  test('a body with a byte-order mark, CRLF and deep nesting reads as a clean one', async (t) => {
    const { namespace, watch } = await open(t)
    const deep = '['.repeat(100_000) + ']'.repeat(100_000)
    const body = `\ufeff{\r\n "type": "text",\r\n "data": {"executionId": "é", "deep": ${deep}}\r\n}\r\n`
    assert.equal(await (await postTo(namespace, 'acme:thread', TURN_STREAM_PATHS.broadcast, body)).text(), 'OK')
    assert.deepEqual(labels(await (await watch(THREAD)).events()), ['é:1'])
  })

  test('an event over 16 MiB is refused, with the rest of its append', async (t) => {
    const store = createDurableObjectTurnEventStore((await open(t)).namespace)
    const rows = ['small', 'x'.repeat(2 ** 24 + 1)].map((event, index) => ({ seq: index + 1, event }))
    await assert.rejects(store.append('turn', rows), /status 413: Event is over the limit of 16 MiB/)
    assert.deepEqual(await store.read('turn', 0), [])
  })
}
