import { ask, tell } from './client.js'
import { scopeIndexChannelKey, turnStorageChannelKey } from './keys.js'
import { routes } from './tables.js'
import type { BufferedTurnEvent, TurnEventStore, TurnStatus, TurnStreamNamespaceLike } from './types.js'

/** Stores each turn's events and status on a channel of its own, and each scope's running turns on another. */
export function createDurableObjectTurnEventStore(namespace: TurnStreamNamespaceLike): TurnEventStore {
  return {
    async append(turnId, events) {
      if (events.length) await tell(namespace, turnStorageChannelKey(turnId), routes.turnEventsAppend, { events })
    },
    async read(turnId, fromSeq) {
      const key = turnStorageChannelKey(turnId)
      return (await ask<{ events: BufferedTurnEvent[] }>(namespace, key, routes.turnEventsRead, { fromSeq })).events
    },
    async setStatus(turnId, status, scopeId) {
      await tell(namespace, turnStorageChannelKey(turnId), routes.turnStatusSet, { status })
      if (scopeId) await tell(namespace, scopeIndexChannelKey(scopeId), routes.scopeStatusSet, { turnId, status })
    },
    async getStatus(turnId) {
      const key = turnStorageChannelKey(turnId)
      return (await ask<{ status: TurnStatus | null }>(namespace, key, routes.turnStatusGet, {})).status
    },
    async listRunning(scopeId) {
      const key = scopeIndexChannelKey(scopeId)
      return (await ask<{ running: string[] }>(namespace, key, routes.scopeRunningList, {})).running
    },
  }
}
