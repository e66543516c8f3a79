import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { runInNewContext } from 'node:vm'

import * as recovery from 'turnkeep/recovery'

import { scratchDirectory, skipOnWasm } from '../support/environment.mjs'
import { createRandom } from '../support/random.mjs'
import { loadInRealm } from '../support/realm.mjs'

const state = (action, availability = 'missing') => ({
  code: 'EGRESS_PROXY_RECOVERY_REQUIRED',
  sandboxId: 'old',
  detectedAt: '2026-01-01T00:00:00Z',
  snapshot: { availability, freshness: 'unknown' },
  action,
})

class SlowStore {
  writes = 0
  #stored
  constructor(stored, pause = setImmediate) {
    this.#stored = stored
    this.pause = pause
  }
  async read() {
    await this.pause()
    return this.#stored
  }
  async write(_workspaceId, next) {
    await this.pause()
    this.#stored = next
    this.writes++
  }
}

function managerAt(action) {
  const store = new SlowStore(state(action))
  return { store, manager: recovery.createWorkspaceSandboxRecoveryManager(store) }
}
const REPLACE = { workspaceId: 'w', sandboxId: 'old', decision: 'replace' }
const COMPLETE = { workspaceId: 'w', replacementSandboxId: 'new' }

test('a store may be a class instance', async () => {
  const { read } = managerAt('deletion_declined').manager
  assert.deepEqual(await read('w'), state('deletion_declined'))
})

test('a decision cannot rewind a replacement', async () => {
  for (const action of recovery.WORKSPACE_SANDBOX_RECOVERY_ACTIONS.filter((name) => /started|completed/.test(name))) {
    const { store, manager } = managerAt(action)
    assert.equal(await manager.decide(REPLACE), undefined)
    assert.equal(store.writes, 0)
  }
  assert.equal((await managerAt('snapshot_restore_failed').manager.decide(REPLACE)).action, 'replacement_authorized')
})

test('a sandbox that the owner kept is not marked replaced', async () => {
  for (const action of ['confirmation_required', 'deletion_declined']) {
    const { store, manager } = managerAt(action)
    assert.equal(await manager.complete(COMPLETE), undefined)
    assert.equal(store.writes, 0)
  }
})

test('completing twice keeps the action and takes the new id', async () => {
  const { manager } = managerAt('missing_replacement_started')
  await manager.complete(COMPLETE)
  const again = await manager.complete({ ...COMPLETE, replacementSandboxId: 'newer' })
  assert.deepEqual([again.action, again.replacementSandboxId], ['missing_replacement_completed', 'newer'])
})

test('an unknown decision is a TypeError', async () => {
  const { store, manager } = managerAt('confirmation_required')
  await assert.rejects(manager.decide({ ...REPLACE, decision: 'Replace' }), {
    name: 'TypeError',
    message: 'decision must be one of: replace, decline',
  })
  assert.equal(store.writes, 0)
})

test('concurrent updates, through any manager of a store, act as if made one by one, whichever step fails', async () => {
  const random = createRandom()
  const failure = new Error('store is down')
  for (let round = 0; round < 30; round++) {
    const calls = Array.from({ length: 6 }, (_, index) =>
      random.pick([
        ['record', 'w', state(random.pick(recovery.WORKSPACE_SANDBOX_RECOVERY_ACTIONS))],
        ['decide', { ...REPLACE, decision: random.pick(['replace', 'decline']), replacementBoxKey: `key-${index}` }],
        ['complete', { ...COMPLETE, replacementSandboxId: `new-${index}` }],
      ]),
    )
    for (let failAt = 0; failAt <= 12; failAt++) {
      const caller = () => {
        let step = 0
        const store = new SlowStore(state('confirmation_required'), async () => {
          if (step++ === failAt) throw failure
          for (let turns = random.below(3); turns > 0; turns--) await setImmediate()
        })
        return ([method, ...args]) =>
          recovery
            .createWorkspaceSandboxRecoveryManager(store)
            [method](...args)
            .then(
              (result) => result && { ...result, confirmedAt: typeof result.confirmedAt },
              (error) => assert.equal(error, failure) ?? 'failed',
            )
      }
      const oneByOne = []
      const call = caller()
      for (const next of calls) oneByOne.push(await call(next))
      assert.deepEqual(await Promise.all(calls.map(caller())), oneByOne)
    }
  }
})

const never = () => new Promise(() => {})

test('a slow workspace does not hold up another', async () => {
  const manager = recovery.createWorkspaceSandboxRecoveryManager({
    read: async (id) => (id === 'stuck' ? never() : state('replacement_started')),
    write: async () => {},
  })
  manager.complete({ ...COMPLETE, workspaceId: 'stuck' })
  assert.equal((await manager.complete(COMPLETE)).action, 'replacement_completed')
})

test('a read holds nothing up, and a store may read through its manager', async () => {
  const { store, manager } = managerAt('replacement_started')
  store.pause = never
  manager.read('w')
  store.pause = setImmediate

  let replaced
  store.write = async (workspaceId) => (replaced = await manager.read(workspaceId))
  await manager.complete(COMPLETE)
  assert.equal(replaced.action, 'replacement_started')
})

test('an update that a store sets off waits for the one in progress', async () => {
  const { store, manager } = managerAt('confirmation_required')
  let completed
  store.write = (...args) => {
    delete store.write
    completed = manager.complete(COMPLETE)
    return store.write(...args)
  }
  await manager.record('w', state('replacement_started'))
  assert.equal((await completed).action, 'replacement_completed')
})

test('the host’s store is not reached around an app’s own read and write', { skip: skipOnWasm }, async (t) => {
  const { openTurnHost } = await import('turnkeep/host')
  const host = await openTurnHost({ path: join(scratchDirectory(t), 'turns.sqlite') })
  try {
    const { read, write } = host.recoveryStore
    const manager = recovery.createWorkspaceSandboxRecoveryManager({
      ...host.recoveryStore,
      read: (id) => read(`tenant/${id}`),
      write: (id, next) => write(`tenant/${id}`, next),
    })
    await manager.record('w', state('confirmation_required'))
    await manager.decide(REPLACE)
    assert.equal((await read('tenant/w')).action, 'replacement_authorized')
  } finally {
    await host.close()
  }
})

test('in another realm, as under Jest, lists and errors are that realm’s', async () => {
  const { exports: inside, Array, TypeError } = loadInRealm('turnkeep/recovery')
  assert.equal(inside.WORKSPACE_SANDBOX_RECOVERY_ACTIONS.constructor, Array)
  assert.equal(inside.WORKSPACE_SANDBOX_RECOVERY_CODES.constructor, Array)
  const manager = inside.createWorkspaceSandboxRecoveryManager(new SlowStore())
  await assert.rejects(manager.decide({ ...REPLACE, decision: 'yes' }), TypeError)
  for (const name of [
    'workspaceSandboxRecoveryMessage',
    'workspaceSandboxRecoveryRecommendedActions',
    'preferredWorkspaceSandboxRecoveryBoxKey',
    'shouldRestoreWorkspaceSandboxRecovery',
  ]) {
    assert.throws(() => inside[name]({ replacementBoxKey: 'key' }), TypeError)
  }
})

test('an unknown action does not matter where the cause rules out a restore', () => {
  const missing = { ...state('from_a_newer_app'), code: 'WORKSPACE_SANDBOX_MISSING', replacementBoxKey: 'key' }
  assert.equal(recovery.shouldRestoreWorkspaceSandboxRecovery(missing), false)
})

test('"restore" has to start a word', () => {
  const counts = (message) => recovery.isWorkspaceSandboxSnapshotRestoreError(new Error(message))
  assert.deepEqual(['Firestore unavailable', 'SANDBOX_RESTORE_FAILED', 'VolumeRestoreError'].map(counts), [
    false,
    true,
    true,
  ])
  assert.ok(recovery.isWorkspaceSandboxSnapshotRestoreError(runInNewContext('new Error("restore failed")')))
})

test('an available snapshot is not called stale', () => {
  assert.equal(
    recovery.workspaceSandboxRecoveryMessage(state('confirmation_required', 'available')),
    'Sandbox recovery requires owner confirmation before replacement. The stopped sandbox has not been deleted.',
  )
})

test('an error with 200,000 errors is searched to its end', () => {
  const found = state('confirmation_required')
  const errors = [...Array.from({ length: 200_000 }, () => ({})), { recovery: found }]
  assert.equal(recovery.workspaceSandboxRecoveryFromError(new AggregateError(errors)), found)
})

test('a chain without end is refused', () => {
  class Endless {
    get cause() {
      return new Endless()
    }
  }
  assert.throws(() => recovery.isEgressProxyRecoveryRequiredError(new Endless()), {
    name: 'RangeError',
    message: /more than 2000000 others/,
  })
})

test('a recovery with an unknown cause is a TypeError that lists the causes', () => {
  assert.throws(() => recovery.workspaceSandboxRecoveryMessage({ ...state('deletion_declined'), code: 'toString' }), {
    name: 'TypeError',
    message: /recovery\.code must be one of: EGRESS_PROXY_RECOVERY_REQUIRED, /,
  })
})
