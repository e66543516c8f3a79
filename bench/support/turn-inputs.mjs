import { randomUUID } from 'node:crypto'

export const HOLDER = {
  workspaceId: randomUUID(),
  threadId: randomUUID(),
  scope: 'thread',
  executionId: randomUUID(),
  lockId: randomUUID(),
  turnId: randomUUID(),
}

/** To alternate between, so that V8 cannot work a key out once and for all. */
export const IDS = [randomUUID(), randomUUID()]

export const EVENT = { type: 'message.part.updated', data: { delta: 'The quick brown fox' }, timestamp: 1.7e12 }

export function filledStore(side, count) {
  const store = side.createSegmentStore()
  for (let added = 0; added < count; added++) side.appendSegmentEvent(store, HOLDER.executionId, EVENT)
  return store
}
