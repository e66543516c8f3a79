// Work for a package's own adapters on its own namespace. It runs on Node, and inside a Worker.
const EVENT = JSON.stringify({ type: 'text', text: 'x'.repeat(175) })

async function inParallel(callers, each, call) {
  const results = await Promise.all(
    Array.from({ length: callers }, async (_, caller) => {
      let succeeded = 0
      for (let step = 0; step < each; step++) if (await call(caller, step)) succeeded++
      return succeeded
    }),
  )
  return results.reduce((sum, count) => sum + count)
}

/** Each workload gives a count, which the two sides must agree on. */
export function createWorkloads(side, namespace) {
  const store = side.createDurableObjectTurnEventStore(namespace)
  return {
    locks: ({ callers, each }) =>
      inParallel(callers, each, async (caller, step) => {
        const turn = { workspaceId: 'acme', threadId: `thread-${caller}`, scope: 'thread', executionId: `run-${step}` }
        const { lock } = await side.acquireDurableTurnLock(namespace, turn)
        return (await side.releaseDurableTurnLock(namespace, lock)).released
      }),

    appends: ({ callers, each, after }) =>
      inParallel(callers, each, async (caller, step) => {
        await store.append(`turn-${callers}-${caller}`, [{ seq: after + step + 1, event: EVENT }])
        return true
      }),

    broadcasts: ({ callers, each }) =>
      inParallel(callers, each, async (caller) => {
        const event = { type: 'text', data: { text: EVENT } }
        const target = { workspaceId: 'acme', threadId: `thread-${caller}`, executionId: 'run' }
        await side.broadcastTurnStreamEvent(namespace, { ...target, event })
        return true
      }),

    async fill({ turnId, count }) {
      for (let after = 0; after < count; after += 1000) {
        await store.append(
          turnId,
          Array.from({ length: 1000 }, (_, index) => ({ seq: after + index + 1, event: EVENT })),
        )
      }
      return count
    },

    read: async ({ turnId }) => (await store.read(turnId, 0)).reduce((bytes, { event }) => bytes + event.length, 0),
  }
}
