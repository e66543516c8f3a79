// Runs a workload in workerd. The benchmark points the import at turnkeep or at the original.
import * as side from 'turnkeep/turn-stream'

import { createWorkloads } from './turn-workloads.mjs'

export { TurnStreamDO } from 'turnkeep/turn-stream'

export default {
  async fetch(request, { TURNS: namespace }) {
    const { name, options } = await request.json()
    return Response.json(await createWorkloads(side, namespace)[name](options))
  },
}
