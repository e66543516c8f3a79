import type { WorkspaceSandboxRecoveryState, WorkspaceSandboxRecoveryStore } from './types.js'

/** Where a recovery store offers {@link VersionedRecoveries}, so that managers in different processes lose no update. */
export const VERSIONED: unique symbol = Symbol.for('turnkeep.recovery.versioned')

export interface VersionedRecoveries {
  /** The store's own methods, which these may be used in place of. */
  standsFor: WorkspaceSandboxRecoveryStore
  read(workspaceId: string): Promise<{ recovery: WorkspaceSandboxRecoveryState | undefined; version: number }>
  /** Writes, and answers `true`, only if nothing was written since `version` was read. */
  compareAndSet(workspaceId: string, version: number, recovery: WorkspaceSandboxRecoveryState): Promise<boolean>
}

/** A store's compare-and-set, unless the app has replaced `read` or `write`, which it would then go around. */
export function versionedOf(store: WorkspaceSandboxRecoveryStore): VersionedRecoveries | undefined {
  const versioned = (store as { [VERSIONED]?: VersionedRecoveries })[VERSIONED]
  const own = versioned?.standsFor
  return own && own.read === store.read && own.write === store.write ? versioned : undefined
}
