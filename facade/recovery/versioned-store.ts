import type { WorkspaceSandboxRecoveryState } from './types.js'

/** Where a recovery store offers {@link VersionedRecoveries}, so that managers in different processes lose no update. */
export const VERSIONED: unique symbol = Symbol.for('turnkeep.recovery.versioned')

export interface VersionedRecoveries {
  read(workspaceId: string): Promise<{ recovery: WorkspaceSandboxRecoveryState | undefined; version: number }>
  /** Writes, and answers `true`, only if nothing was written since `version` was read. */
  compareAndSet(workspaceId: string, version: number, recovery: WorkspaceSandboxRecoveryState): Promise<boolean>
}
