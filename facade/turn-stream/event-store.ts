import { ask } from './client.js'
import { scopeIndexChannelKey, turnStorageChannelKey } from './keys.js'
import { routes } from './tables.js'
import type { BufferedTurnEvent, TurnEventStore, TurnStatus, TurnStreamNamespaceLike } from './types.js'

/** Stores each turn's events and status on a channel of its own, and each scope's running turns on another. */
export function createDurableObjectTurnEventStore(namespace: TurnStreamNamespaceLike): TurnEventStore {
  const askTurn = <T>(turnId: string, path: string, body: object): Promise<T> =>
    ask(namespace, turnStorageChannelKey(turnId), path, body)
  const askScope = <T>(scopeId: string, path: string, body: object): Promise<T> =>
    ask(namespace, scopeIndexChannelKey(scopeId), path, body)

  return {
    async append(turnId, events) {
      if (events.length) await askTurn(turnId, routes.turnEventsAppend, { events })
    },
    async read(turnId, fromSeq) {
      return (await askTurn<{ events: BufferedTurnEvent[] }>(turnId, routes.turnEventsRead, { fromSeq })).events
    },
    async setStatus(turnId, status, scopeId) {
      await askTurn(turnId, routes.turnStatusSet, { status })
      if (scopeId) await askScope(scopeId, routes.scopeStatusSet, { turnId, status })
    },
    async getStatus(turnId) {
      return (await askTurn<{ status: TurnStatus | null }>(turnId, routes.turnStatusGet, {})).status
    },
    async listRunning(scopeId) {
      return (await askScope<{ running: string[] }>(scopeId, routes.scopeRunningList, {})).running
    },
  }
}
