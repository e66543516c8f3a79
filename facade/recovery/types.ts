/** Why a sandbox cannot be used. */
export type WorkspaceSandboxRecoveryCode =
  | 'EGRESS_PROXY_RECOVERY_REQUIRED'
  | 'WORKSPACE_SANDBOX_MISSING'
  | 'WORKSPACE_SANDBOX_HOST_EXHAUSTED'
  | 'WORKSPACE_SANDBOX_UNRECOVERABLE'

/** How far a recovery has come. */
export type WorkspaceSandboxRecoveryAction =
  | 'confirmation_required'
  | 'deletion_declined'
  | 'replacement_authorized'
  | 'snapshot_replacement_authorized'
  | 'replacement_started'
  | 'replacement_completed'
  | 'snapshot_replacement_started'
  | 'snapshot_restore_failed'
  | 'snapshot_replacement_completed'
  | 'missing_replacement_started'
  | 'missing_replacement_completed'
  | 'unrecoverable_replacement_started'
  | 'unrecoverable_replacement_completed'

/** Whether there is a snapshot that a replacement may start from. */
export type WorkspaceSandboxSnapshotAvailability = 'available' | 'missing' | 'stale'

/** Whether a snapshot is recent and of the right sandbox; `unknown` when there is none. */
export type WorkspaceSandboxSnapshotFreshness = 'fresh' | 'stale' | 'unknown'

/** The app's own record of a snapshot. Other keys are kept and never read. */
export interface WorkspaceSandboxSnapshot {
  fromSandboxId: string
  /** A time that `Date.parse` reads. */
  createdAt: string
  [key: string]: unknown
}

/** The verdict of `assessWorkspaceSandboxSnapshot`. */
export interface WorkspaceSandboxSnapshotAssessment {
  availability: WorkspaceSandboxSnapshotAvailability
  freshness: WorkspaceSandboxSnapshotFreshness
  snapshot?: WorkspaceSandboxSnapshot
}

/** A workspace's current recovery, as stored. */
export interface WorkspaceSandboxRecoveryState {
  code: WorkspaceSandboxRecoveryCode
  /** The sandbox being replaced. */
  sandboxId: string
  detectedAt: string
  snapshot: WorkspaceSandboxSnapshotAssessment
  action: WorkspaceSandboxRecoveryAction
  replacementBoxKey?: string
  replacementSandboxId?: string
  /** When the owner decided. */
  confirmedAt?: string
}

/** An owner's answer to "may this sandbox be replaced?". */
export type WorkspaceSandboxRecoveryDecision = 'replace' | 'decline'

/** Storage for one recovery per workspace. */
export interface WorkspaceSandboxRecoveryStore {
  read: (workspaceId: string) => Promise<WorkspaceSandboxRecoveryState | undefined>
  write: (workspaceId: string, recovery: WorkspaceSandboxRecoveryState) => Promise<void>
}

/** Moves recoveries from one action to the next. Calls for one workspace run in the order made. */
export interface WorkspaceSandboxRecoveryManager {
  read: (workspaceId: string) => Promise<WorkspaceSandboxRecoveryState | undefined>
  /** Stores a recovery in place of the current one. */
  record: (workspaceId: string, recovery: WorkspaceSandboxRecoveryState) => Promise<void>
  /**
   * Stores the owner's decision. Gives `undefined`, and writes nothing, when the recovery is about another sandbox or
   * the replacement is already under way.
   */
  decide: (args: {
    workspaceId: string
    sandboxId: string
    decision: WorkspaceSandboxRecoveryDecision
    replacementBoxKey?: string
  }) => Promise<WorkspaceSandboxRecoveryState | undefined>
  /**
   * Stores which sandbox took over. Gives `undefined`, and writes nothing, when there is no recovery or the owner has
   * not given up the old sandbox.
   */
  complete: (args: {
    workspaceId: string
    replacementSandboxId: string
  }) => Promise<WorkspaceSandboxRecoveryState | undefined>
}
