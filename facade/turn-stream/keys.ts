import { native } from '../native.js'
import { numeric } from './numbers.js'
import { tables } from './tables.js'
import type { TurnLockScope } from './types.js'

const { threadSeparator, turnChannelPrefix, scopeChannelPrefix } = tables

/** The channel of a thread's events and of its lock. */
export function threadChannelKey(workspaceId: string, threadId: string): string {
  return `${workspaceId}${threadSeparator}${threadId}`
}

/** The channel of a workspace's signals and of its lock. */
export function workspaceChannelKey(workspaceId: string): string {
  return workspaceId
}

/** The channel that holds the lock of this scope. */
export function turnLockChannelKey(workspaceId: string, threadId: string, scope: TurnLockScope): string {
  return scope === 'workspace' ? workspaceChannelKey(workspaceId) : threadChannelKey(workspaceId, threadId)
}

/** The channel of a turn's stored events and status. */
export function turnStorageChannelKey(turnId: string): string {
  return `${turnChannelPrefix}${turnId}`
}

/** The channel of a scope's index of running turns. */
export function scopeIndexChannelKey(scopeId: string): string {
  return `${scopeChannelPrefix}${scopeId}`
}

/** The storage key of an event, padded so that keys sort as `seq` does. */
export function turnEventStorageKey(seq: number): string {
  return native.turnEventKey(numeric(seq))
}
