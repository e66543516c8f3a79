// The turn stream in a Worker. Tests point the import at turnkeep or at the original.
import * as turnStream from 'turnkeep/turn-stream'

export { TurnStreamDO } from 'turnkeep/turn-stream'

export default {
  /** Serves viewers, and calls the adapter or event-store method that a POST names. */
  async fetch(request, { TURNS: namespace }) {
    const upgrade = turnStream.createTurnStreamUpgradeHandler({ namespace, authorize: async () => ({ ok: true }) })
    const viewer = await upgrade(request)
    if (viewer) return viewer

    const [name, ...args] = await request.json()
    const events = turnStream.createDurableObjectTurnEventStore(namespace)
    const result = await (name in events ? events[name](...args) : turnStream[name](namespace, ...args))
    return Response.json(result ?? null)
  },
}
