import * as ours from 'turnkeep/recovery'

import { importOriginal } from '../../__test__/peers/index.mjs'

export const title = 'Recovery: every function'

const PREDICATE = { extraMicros: 0.5 }
const BUILDER = { extraMicros: 2 }

const sandboxId = crypto.randomUUID()
const snapshot = { fromSandboxId: sandboxId, createdAt: '2026-05-01T10:00:00.000Z' }
const recovery = {
  code: 'EGRESS_PROXY_RECOVERY_REQUIRED',
  sandboxId,
  detectedAt: '2026-05-01T11:00:00.000Z',
  snapshot: { availability: 'available', freshness: 'fresh', snapshot },
  action: 'snapshot_replacement_started',
  replacementBoxKey: 'box-2',
}
const carrier = Object.assign(new Error('the sandbox could not restore its volume'), { code: recovery.code, recovery })
const wrapped = new Error('chat failed', { cause: new Error('provisioning failed', { cause: carrier }) })
const wide = new AggregateError([
  ...Array.from({ length: 20_000 }, (_, i) => new Error(`request ${i} timed out`)),
  carrier,
])

const CALLS = [
  ['isWorkspaceSandboxRecoveryAction', PREDICATE, recovery.action],
  ['isWorkspaceSandboxRecoveryCode', PREDICATE, recovery.code],
  ['isWorkspaceSandboxRecoveryState', PREDICATE, recovery],
  ['preferredWorkspaceSandboxRecoveryBoxKey', PREDICATE, recovery],
  ['shouldRestoreWorkspaceSandboxRecovery', PREDICATE, recovery],
  ['workspaceSandboxRecoveryMessage', PREDICATE, recovery],
  ['workspaceSandboxRecoveryRecommendedActions', BUILDER, recovery],
  ['workspaceSandboxRecoveryDiagnostic', BUILDER, recovery],
  ['assessWorkspaceSandboxSnapshot', BUILDER, snapshot, sandboxId, Date.parse(recovery.detectedAt)],
]
const SEARCHES = [
  'isEgressProxyRecoveryRequiredError',
  'isWorkspaceSandboxSnapshotRestoreError',
  'workspaceSandboxRecoveryFromError',
]

export default async function (bench) {
  const original = await importOriginal('sandbox')
  const sides = (make) => ({ ours: make(ours), peer: make(original) })

  for (const [name, target, a, b, c] of CALLS)
    bench.call({
      name,
      target,
      ...sides(
        ({ [name]: call }) =>
          () =>
            call(a, b, c),
      ),
    })
  for (const name of SEARCHES) {
    bench.call({ name: `${name}, 3 errors`, target: PREDICATE, ...sides((side) => () => side[name](wrapped)) })
    bench.call({ name: `${name}, 20,000 errors`, target: { times: 1 }, ...sides((side) => () => side[name](wide)) })
  }
  bench.call({
    name: 'new WorkspaceSandboxRecoveryRequiredError',
    target: BUILDER,
    ...sides((side) => () => new side.WorkspaceSandboxRecoveryRequiredError(recovery, carrier).message),
  })

  const rounds = 5000
  await bench.job({
    name: 'manager: record, decide, complete and read, on a Map',
    operations: rounds * 4,
    target: BUILDER,
    ...sides((side) => async () => {
      const rows = new Map()
      const manager = side.createWorkspaceSandboxRecoveryManager({
        read: async (id) => rows.get(id),
        write: async (id, next) => rows.set(id, next),
      })
      let last
      for (let round = 0; round < rounds; round++) {
        await manager.record('w', { ...recovery, action: 'confirmation_required' })
        await manager.decide({ workspaceId: 'w', sandboxId, decision: 'replace' })
        await manager.complete({ workspaceId: 'w', replacementSandboxId: 'new' })
        last = await manager.read('w')
      }
      return last.action
    }),
  })
}
