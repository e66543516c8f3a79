// Runs in workerd. The benchmark points the import at turnkeep or at the original.
import * as turns from 'turnkeep/turn-stream'

export { TurnStreamDO } from 'turnkeep/turn-stream'

const EVENT = JSON.stringify({ type: 'text', data: { text: 'x'.repeat(165) } })

/** Each makes one channel's `step`th request. */
const requests = {
  async lock(namespace, threadId) {
    const lock = { workspaceId: 'acme', threadId, scope: 'thread', executionId: 'run', lockId: 'lock' }
    const { acquired } = await turns.acquireDurableTurnLock(namespace, lock)
    return acquired && (await turns.releaseDurableTurnLock(namespace, lock)).released
  },
  append: (namespace, id, step) =>
    turns.createDurableObjectTurnEventStore(namespace).append(id, [{ seq: step + 1, event: EVENT }]),
  fill: (namespace, id, step) =>
    turns.createDurableObjectTurnEventStore(namespace).append(
      id,
      Array.from({ length: 100 }, (_, index) => ({ seq: step * 100 + index + 1, event: EVENT })),
    ),
  read: async (namespace, id) => (await turns.createDurableObjectTurnEventStore(namespace).read(id, 0)).length,
  broadcast: (namespace, threadId) =>
    turns.broadcastTurnStreamEvent(namespace, {
      workspaceId: 'acme',
      threadId,
      executionId: 'run',
      event: JSON.parse(EVENT),
    }),
}

// Every round appends new rows: SQLite does not flush a row that is written again unchanged.
let nextStep = 0

export default {
  async fetch(request, { TURNS: namespace }) {
    const { kind, prefix, channels, steps } = await request.json()
    const first = nextStep
    nextStep += steps
    async function drive(_, channel) {
      let last
      for (let step = first; step < first + steps; step++)
        last = await requests[kind](namespace, `${prefix}-${channel}`, step)
      return last
    }
    return Response.json(await Promise.all(Array.from({ length: channels }, drive)))
  },
}
