export { broadcastThreadCreated, broadcastTurnStreamEvent, broadcastWorkspaceActivity } from './broadcast.js'
export { TurnStreamDO } from './durable-object.js'
export * from './event-store.js'
export * from './harness.js'
export * from './keys.js'
export * from './lock.js'
export * from './lock-client.js'
export * from './lock-seam.js'
export * from './segments.js'
export * from './stale-lock.js'
export {
  ACTIVITY_TTL_MS,
  MAX_RECENT_CREATED,
  MAX_SEGMENT_EVENTS,
  TURN_LOCK_TTL_MS,
  TURN_STREAM_PATHS,
  TURN_STREAM_STORAGE_KEYS,
} from './tables.js'
export type * from './types.js'
export {
  createTurnStreamUpgradeHandler,
  type CreateTurnStreamUpgradeHandlerOptions,
  type TurnStreamUpgradeAuthorization,
} from './upgrade.js'
