import { ask } from './client.js'
import { turnLockChannelKey } from './keys.js'
import { routes, tables } from './tables.js'
import type {
  TurnLockAcquireResult,
  TurnLockInterruptedReleaseInput,
  TurnLockReleaseInput,
  TurnLockRenewResult,
  TurnLockScope,
  TurnStreamNamespaceLike,
} from './types.js'

/** Who is asking for a lock. */
export interface AcquireDurableTurnLockInput {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  turnId?: string
  /** Default: a random UUID. */
  lockId?: string
}

/** What {@link releaseInterruptedDurableTurnLock} takes. */
export interface ReleaseInterruptedDurableTurnLockInput extends TurnLockInterruptedReleaseInput {}

const channelOf = (input: AcquireDurableTurnLockInput): string =>
  turnLockChannelKey(input.workspaceId, input.threadId, input.scope)

/** Takes the lock of a thread or a workspace, or reports who holds it. */
export async function acquireDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: AcquireDurableTurnLockInput,
): Promise<TurnLockAcquireResult> {
  return ask(namespace, channelOf(input), routes.lockAcquire, { ...input, lockId: input.lockId ?? crypto.randomUUID() })
}

/** Frees a lock that the caller holds. `deferred` means that the channel will free it later. */
export async function releaseDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: TurnLockReleaseInput,
): Promise<{ released: boolean; deferred?: boolean }> {
  return ask(namespace, channelOf(input), routes.lockRelease, input)
}

/** Gives a lock that the caller still holds a full lifetime from now. If it is not renewed, the turn should stop. */
export async function renewDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: TurnLockReleaseInput,
): Promise<TurnLockRenewResult> {
  return ask(namespace, channelOf(input), routes.lockRenew, input)
}

/** Frees the lock of a turn that was stopped or has died, but never a later turn's. Says whether one was freed. */
export async function releaseInterruptedDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: ReleaseInterruptedDurableTurnLockInput,
): Promise<boolean> {
  const { workspaceId, threadId, interruptedAt, turnId } = input
  const body = { threadId, interruptedAt, turnId: turnId || undefined }
  for (const scope of input.scope ? [input.scope] : tables.scopeSearchOrder) {
    const key = turnLockChannelKey(workspaceId, threadId, scope)
    if ((await ask<{ released: boolean }>(namespace, key, routes.lockReleaseInterrupted, body)).released) return true
  }
  return false
}
