import type { TurnRoute, TurnTables } from '../binding.js'
import { native } from '../native.js'

export const tables: TurnTables = native.turnTables()

type Route = keyof typeof TURN_STREAM_PATHS | 'lockRenew' | 'sync' | 'loadLock' | 'completeDeferredRelease'

/** The path of every operation, those that are not in {@link TURN_STREAM_PATHS} included. */
export const routes = Object.fromEntries(tables.routes.map(({ name, path }) => [name, path])) as Record<Route, string>

export const routeByPath: Map<string, TurnRoute> = new Map(tables.routes.map((route) => [route.path, route]))

const { lockRenew: _renew, sync: _sync, loadLock: _load, completeDeferredRelease: _complete, ...paths } = routes
const [lock, activeThreads, turnStatus, turnScope] = tables.slots.map((slot) => slot.key)

/** How many events a segment keeps for replay. */
export const MAX_SEGMENT_EVENTS = tables.maxSegmentEvents as 2000

/** How many `thread.created` events a workspace viewer is replayed. */
export const MAX_RECENT_CREATED = tables.maxRecentCreated as 50

/** How long a thread counts as responding when its `end` never arrives: 15 minutes. */
export const ACTIVITY_TTL_MS: number = tables.activityTtlMs

/** How long a lock lasts unless it is released or renewed: 30 minutes. */
export const TURN_LOCK_TTL_MS: number = tables.lockTtlMs

/** The paths that a channel answers `POST` requests on. It also answers `/chat-turn-lock/renew`. */
export const TURN_STREAM_PATHS = paths as {
  readonly broadcast: '/broadcast'
  readonly lockAcquire: '/chat-turn-lock/acquire'
  readonly lockRelease: '/chat-turn-lock/release'
  readonly lockReleaseInterrupted: '/chat-turn-lock/release-interrupted'
  readonly turnEventsAppend: '/turn-events/append'
  readonly turnEventsRead: '/turn-events/read'
  readonly turnStatusSet: '/turn-status/set'
  readonly turnStatusGet: '/turn-status/get'
  readonly scopeStatusSet: '/turn-scope/set'
  readonly scopeRunningList: '/turn-scope/running'
}

/** The storage keys that a channel uses. A subclass keeps clear of them, and of keys that start with `turnkeep:`. */
export const TURN_STREAM_STORAGE_KEYS = {
  lock,
  activeThreads,
  turnStatus,
  turnScope,
  turnEventPrefix: tables.eventPrefix,
} as {
  readonly lock: 'chatTurnLock'
  readonly activeThreads: 'activeThreads'
  readonly turnStatus: 'turnStatus'
  readonly turnScope: 'turnScopeIndex'
  readonly turnEventPrefix: 'turnEvent:'
}
