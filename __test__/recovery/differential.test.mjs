import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as ours from 'turnkeep/recovery'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'

const original = await importOriginal('sandbox')
const { WORKSPACE_SANDBOX_RECOVERY_ACTIONS: ACTIONS, WORKSPACE_SANDBOX_RECOVERY_CODES: CODES } = original
const AVAILABILITIES = ['available', 'missing', 'stale']
const random = createRandom()

const same = (name, ...args) => assertSame(ours[name](...args), original[name](...args), { name, args })
const junk = () =>
  random.pick([undefined, null, true, {}, [], () => {}, random.number(), random.string(), random.string()])
const mostly = (value) => (random.chance(0.85) ? value : junk())

function* everyRecovery() {
  for (const code of CODES)
    for (const action of ACTIONS)
      for (const availability of AVAILABILITIES)
        for (const key of [{}, { replacementBoxKey: '' }, { replacementBoxKey: 'next', replacementSandboxId: 'new' }])
          yield {
            extra: 1,
            code,
            action,
            sandboxId: 'old',
            ...key,
            detectedAt: 't',
            snapshot: { availability, freshness: 'stale' },
          }
}

const roughRecovery = () => ({
  code: mostly(random.pick(CODES)),
  action: mostly(random.pick(ACTIONS)),
  sandboxId: mostly(random.string()),
  detectedAt: mostly('2026-01-01'),
  snapshot: mostly({ availability: mostly(random.pick(AVAILABILITIES)), freshness: mostly('fresh') }),
})

test('constants', () => {
  const names = Object.keys(ours).filter((name) => name === name.toUpperCase())
  assert.equal(names.length, 8)
  for (const name of names) assertSame(ours[name], original[name], name)
})

test('advice and choices for every recovery', () => {
  for (const recovery of everyRecovery()) {
    same('workspaceSandboxRecoveryRecommendedActions', recovery)
    same('workspaceSandboxRecoveryDiagnostic', recovery)
    same('preferredWorkspaceSandboxRecoveryBoxKey', recovery)
    same('shouldRestoreWorkspaceSandboxRecovery', recovery)
    if (recovery.action !== 'confirmation_required' || recovery.snapshot.availability !== 'available')
      same('workspaceSandboxRecoveryMessage', recovery)
  }
  for (const nothing of [undefined, null]) {
    same('preferredWorkspaceSandboxRecoveryBoxKey', nothing)
    same('shouldRestoreWorkspaceSandboxRecovery', nothing)
  }
})

test('guards', () => {
  for (let round = 0; round < 5000; round++) {
    const recovery = roughRecovery()
    same('isWorkspaceSandboxRecoveryAction', recovery.action)
    same('isWorkspaceSandboxRecoveryCode', recovery.code)
    same('isWorkspaceSandboxRecoveryState', mostly(recovery))
  }
})

test('snapshot assessment', () => {
  const createdAt = '2026-03-01T00:00:00.000Z'
  const day = original.WORKSPACE_SANDBOX_SNAPSHOT_MAX_AGE_MS
  for (let round = 0; round < 3000; round++) {
    const id = random.string()
    const snapshot = mostly({
      fromSandboxId: random.pick([id, id, random.string()]),
      createdAt: mostly(createdAt),
      size: 3,
    })
    const now = Date.parse(createdAt) + random.pick([0, day, day + 1, random.number()])
    same('assessWorkspaceSandboxSnapshot', snapshot, id, random.pick([now, now, now, new Date(now), undefined]))
    assert.equal(ours.assessWorkspaceSandboxSnapshot(snapshot, id, now).snapshot, snapshot || undefined)
  }
})

test('searches of tangled error chains', () => {
  const messages = ['boom', 'no SnapShot', 'could not restore', 'ſnapshot', 'RESTORE_FAILED', ['restore']]
  for (let round = 0; round < 2000; round++) {
    const errors = Array.from({ length: 5 }, () => (random.chance(0.5) ? new Error('plain') : {}))
    for (const error of errors) {
      if (random.chance(0.3)) error.message = mostly(random.pick(messages))
      if (random.chance(0.3)) error.code = mostly(random.pick(CODES))
      if (random.chance(0.4)) error.recovery = roughRecovery()
      if (random.chance(0.6)) error.cause = mostly(random.pick(errors))
      if (random.chance(0.4)) error.errors = mostly(random.list(3, () => mostly(random.pick(errors))))
    }
    const error = mostly(errors[0])
    same('isEgressProxyRecoveryRequiredError', error)
    same('isWorkspaceSandboxSnapshotRestoreError', error)
    assert.equal(ours.workspaceSandboxRecoveryFromError(error), original.workspaceSandboxRecoveryFromError(error))
  }
})

test('the error class', () => {
  const [recovery] = [...everyRecovery()].slice(3)
  const cause = new Error('proxy')
  const [mine, theirs] = [ours, original].map((side) => new side.WorkspaceSandboxRecoveryRequiredError(recovery, cause))
  assertSame({ ...mine, message: mine.message }, { ...theirs, message: theirs.message })
  assert.equal(mine.cause, cause)
  assert.equal(mine.recovery, recovery)
})

test("the manager's results and store calls", async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: 1_700_000_000_000 })
  async function observe(side, stored, method, args) {
    const calls = []
    const manager = side.createWorkspaceSandboxRecoveryManager({
      read: async (...given) => calls.push(['read', ...given]) && stored,
      write: async (...given) => calls.push(['write', ...given]),
    })
    return { result: await manager[method](...args), calls }
  }
  for (const stored of [undefined, ...everyRecovery()]) {
    const action = stored?.action ?? ''
    const calls = [
      ['read', 'w'],
      ['record', 'w', stored],
    ]
    const [decision, replacementBoxKey] = [random.pick(['replace', 'decline']), random.pick([undefined, '', 'key'])]
    if (!/started|completed/.test(action))
      calls.push(['decide', { workspaceId: 'w', sandboxId: mostly('old'), decision, replacementBoxKey }])
    if (!/confirmation|declined|_replacement_completed/.test(action))
      calls.push(['complete', { workspaceId: 'w', replacementSandboxId: random.string() }])
    for (const [method, ...args] of calls)
      assertSame(await observe(ours, stored, method, args), await observe(original, stored, method, args), {
        stored,
        args,
      })
  }
})
