import { native } from '../native.js'
import { numeric } from './numbers.js'
import { tables, TURN_LOCK_TTL_MS } from './tables.js'
import type { DurableTurnLock, TurnLockAcquireInput } from './types.js'

/** A stored lock, or `null` if there is none or it has expired. One stored without a scope is a thread's. */
export function activeTurnLock(stored: DurableTurnLock | undefined, now: number): DurableTurnLock | null {
  if (!stored || !native.turnLockIsLive(numeric(stored.expiresAt), numeric(now))) return null
  return stored.scope ? stored : { ...stored, scope: tables.unstatedScope }
}

/** A lock that starts at `now`. */
export function createTurnLock(
  input: TurnLockAcquireInput,
  now: number,
  ttlMs: number = TURN_LOCK_TTL_MS,
): DurableTurnLock {
  const { workspaceId, threadId, scope, executionId, lockId, turnId } = input
  const expiresAt = native.turnLockExpiry(now, numeric(ttlMs))
  const lock: DurableTurnLock = { workspaceId, threadId, scope, executionId, lockId, startedAt: now, expiresAt }
  if (turnId) lock.turnId = turnId
  return lock
}

/** Whether a release comes from the lock's holder: the same execution and, if one is given, the same `lockId`. */
export function turnLockMatchesRelease(
  active: DurableTurnLock,
  input: { executionId: string; lockId?: string },
): boolean {
  return native.turnLockIsHolder(active.executionId, active.lockId, input.executionId, input.lockId)
}

/** Whether an interruption frees this lock: the same thread and turn, and a lock no newer than `interruptedAt`. */
export function interruptedReleaseApplies(
  active: DurableTurnLock,
  input: { threadId: string; interruptedAt: number; turnId?: string },
): boolean {
  return native.turnInterruptionApplies(
    active.threadId,
    active.turnId || undefined,
    numeric(active.startedAt),
    input.threadId,
    input.turnId || undefined,
    numeric(input.interruptedAt),
  )
}
