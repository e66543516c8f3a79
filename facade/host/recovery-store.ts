import type { WorkspaceSandboxRecoveryState, WorkspaceSandboxRecoveryStore } from '../recovery/types.js'
import { VERSIONED, type VersionedRecoveries } from '../recovery/versioned-store.js'
import type { Thread } from './thread.js'

export function createRecoveryStore(thread: Thread): WorkspaceSandboxRecoveryStore {
  const read: VersionedRecoveries['read'] = (workspaceId) =>
    thread.call(
      (native, id) => native.readRecovery(id, workspaceId),
      ({ value }) => (value === undefined ? { recovery: undefined, version: 0 } : JSON.parse(value)),
    )

  async function write(
    workspaceId: string,
    recovery: WorkspaceSandboxRecoveryState,
    version?: number,
  ): Promise<boolean> {
    if (typeof recovery !== 'object' || recovery === null) throw new TypeError('recovery must be an object')
    const json = JSON.stringify(recovery)
    return thread.call(
      (native, id) => native.writeRecovery(id, workspaceId, json, version),
      ({ changed }) => changed!,
    )
  }

  const standsFor: WorkspaceSandboxRecoveryStore = {
    read: async (workspaceId) => (await read(workspaceId)).recovery,
    write: async (workspaceId, recovery) => void (await write(workspaceId, recovery)),
  }
  const store: WorkspaceSandboxRecoveryStore & { [VERSIONED]: VersionedRecoveries } = {
    ...standsFor,
    [VERSIONED]: {
      standsFor,
      read,
      compareAndSet: (workspaceId, version, recovery) => write(workspaceId, recovery, version),
    },
  }
  return store
}
