import { callReviving } from '../errors.js'
import { KeyedQueue } from '../keyed-queue.js'
import { native } from '../native.js'
import type {
  WorkspaceSandboxRecoveryAction as Action,
  WorkspaceSandboxRecoveryManager,
  WorkspaceSandboxRecoveryState as Recovery,
  WorkspaceSandboxRecoveryStore,
} from './types.js'
import { versionedOf } from './versioned-store.js'

type Store = WorkspaceSandboxRecoveryStore
type Transition = (current: Recovery | undefined) => Recovery | undefined

/** By store, because an app may make a manager for each request. */
const queues = new WeakMap<Store, KeyedQueue<string>>()

async function apply(store: Store, workspaceId: string, transition: Transition): Promise<Recovery | undefined> {
  const versioned = versionedOf(store)
  if (!versioned) {
    const next = transition(await store.read(workspaceId))
    if (next) await store.write(workspaceId, next)
    return next
  }
  for (;;) {
    const { recovery, version } = await versioned.read(workspaceId)
    const next = transition(recovery)
    if (!next || (await versioned.compareAndSet(workspaceId, version, next))) return next
  }
}

/** A manager that keeps its recoveries in `store`. The store must not wait for its `record`, `decide` or `complete`. */
export function createWorkspaceSandboxRecoveryManager(
  store: WorkspaceSandboxRecoveryStore,
): WorkspaceSandboxRecoveryManager {
  if (Object(store) !== store) throw new TypeError('store must be an object with read and write methods')
  const queue = queues.get(store) ?? new KeyedQueue<string>()
  queues.set(store, queue)
  const update = (workspaceId: string, transition: Transition): Promise<Recovery | undefined> =>
    queue.run(workspaceId, () => apply(store, workspaceId, transition))

  return {
    // Not queued: a read loses no update, and a slow or abandoned one must hold nothing up.
    read: async (workspaceId) => store.read(workspaceId),

    record: (workspaceId, recovery) =>
      queue.run(workspaceId, async () => {
        await store.write(workspaceId, recovery)
      }),

    decide: async ({ workspaceId, sandboxId, decision, replacementBoxKey }) =>
      update(workspaceId, (current) => {
        const decided = callReviving(
          native.decideRecovery,
          decision,
          sandboxId,
          replacementBoxKey,
          !!current,
          current?.sandboxId,
          current?.action,
          current?.snapshot?.availability,
        )
        if (!current || !decided) return undefined
        const next = { ...current, action: decided.action as Action, confirmedAt: new Date().toISOString() }
        if (decided.recordsBoxKey) next.replacementBoxKey = replacementBoxKey
        return next
      }),

    complete: async ({ workspaceId, replacementSandboxId }) =>
      update(workspaceId, (current) => {
        if (!current) return undefined
        const action = native.completeRecovery(current.action) as Action | null
        return action ? { ...current, action, replacementSandboxId } : undefined
      }),
  }
}
