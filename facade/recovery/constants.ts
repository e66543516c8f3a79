import type { RecoveryConstants } from '../binding.js'
import { native } from '../native.js'
import type { WorkspaceSandboxRecoveryAction, WorkspaceSandboxRecoveryCode } from './types.js'

export const constants: RecoveryConstants = native.recoveryConstants()

/** The sandbox is stopped and may hold work that no snapshot has, so its owner decides whether to replace it. */
export const EGRESS_PROXY_RECOVERY_REQUIRED = constants.egressProxy as 'EGRESS_PROXY_RECOVERY_REQUIRED'

/** The `phase` of a `WorkspaceSandboxRecoveryRequiredError`. */
export const EGRESS_PROXY_RECOVERY_PHASE = constants.phase as 'egress_proxy_recovery'

/** The sandbox is gone from the platform. */
export const WORKSPACE_SANDBOX_MISSING = constants.missing as 'WORKSPACE_SANDBOX_MISSING'

/** The sandbox's host is full, so it cannot resume there. */
export const WORKSPACE_SANDBOX_HOST_EXHAUSTED = constants.hostExhausted as 'WORKSPACE_SANDBOX_HOST_EXHAUSTED'

/** The sandbox cannot be started, for any other reason. */
export const WORKSPACE_SANDBOX_UNRECOVERABLE = constants.unrecoverable as 'WORKSPACE_SANDBOX_UNRECOVERABLE'

/** The greatest age of a fresh snapshot: 24 hours. */
export const WORKSPACE_SANDBOX_SNAPSHOT_MAX_AGE_MS: number = constants.snapshotMaxAgeMs

// The lists are copied because under Jest the addon's arrays are another realm's.

/** All actions. */
export const WORKSPACE_SANDBOX_RECOVERY_ACTIONS = [...constants.actions] as readonly WorkspaceSandboxRecoveryAction[]

/** All causes. */
export const WORKSPACE_SANDBOX_RECOVERY_CODES = [...constants.codes] as readonly WorkspaceSandboxRecoveryCode[]
