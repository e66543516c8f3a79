import { native } from '../native.js'
import { isObject } from '../shapes.js'
import { constants, EGRESS_PROXY_RECOVERY_PHASE, EGRESS_PROXY_RECOVERY_REQUIRED } from './constants.js'
import { isWorkspaceSandboxRecoveryState, workspaceSandboxRecoveryMessage } from './state.js'
import type { WorkspaceSandboxRecoveryState } from './types.js'

/** Throw this when a chat has to wait for the owner's decision. Its message can be shown as it is. */
export class WorkspaceSandboxRecoveryRequiredError extends Error {
  readonly code: 'EGRESS_PROXY_RECOVERY_REQUIRED' = EGRESS_PROXY_RECOVERY_REQUIRED
  readonly status = constants.status as 409
  readonly phase: 'egress_proxy_recovery' = EGRESS_PROXY_RECOVERY_PHASE
  readonly recovery: WorkspaceSandboxRecoveryState

  constructor(recovery: WorkspaceSandboxRecoveryState, cause: Error) {
    super(workspaceSandboxRecoveryMessage(recovery), { cause })
    this.name = 'WorkspaceSandboxRecoveryRequiredError'
    this.recovery = recovery
  }
}

type ErrorLike = Record<string, unknown>

/** The nearest match among an error and all that its `cause` and `errors` lead to. */
function findInChain(error: unknown, matches: (error: ErrorLike) => boolean): ErrorLike | undefined {
  // A Set's iterator reaches what is added meanwhile, which makes it both the queue and the guard against cycles.
  const chain = new Set<ErrorLike>()
  let links = 0
  const follow = (link: unknown): void => {
    if (++links > constants.maxErrorChain) throw new RangeError(native.errorChainRefusal())
    if (isObject(link)) chain.add(link)
  }
  follow(error)
  for (const current of chain) {
    if (matches(current)) return current
    const { cause, errors } = current
    if (cause !== undefined) follow(cause)
    if (Array.isArray(errors)) for (const link of errors) follow(link)
  }
  return undefined
}

/** Whether an error, or any that it wraps, has the code `EGRESS_PROXY_RECOVERY_REQUIRED`. */
export function isEgressProxyRecoveryRequiredError(error: unknown): boolean {
  return findInChain(error, ({ code }) => code === EGRESS_PROXY_RECOVERY_REQUIRED) !== undefined
}

/** Whether the message of an error, or of any that it wraps, speaks of a snapshot or a restore. */
export function isWorkspaceSandboxSnapshotRestoreError(error: unknown): boolean {
  const messageOf = (current: ErrorLike): unknown => (current instanceof Error ? `${current.message}` : current.message)
  return findInChain(error, (current) => native.mentionsSnapshotRestore(messageOf(current))) !== undefined
}

/** The recovery that an error, or the nearest one that it wraps, carries. */
export function workspaceSandboxRecoveryFromError(error: unknown): WorkspaceSandboxRecoveryState | undefined {
  const carrier = findInChain(error, ({ recovery }) => isWorkspaceSandboxRecoveryState(recovery))
  return carrier?.recovery as WorkspaceSandboxRecoveryState | undefined
}
