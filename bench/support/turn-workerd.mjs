// The original Durable Object on workerd, with SQLite storage on disk.
import { fileURLToPath } from 'node:url'

import { build } from 'rolldown'

import { importPeer } from '../../__test__/peers/index.mjs'
import { scratchDirectory } from '../inputs.mjs'

const pathTo = (relative) => fileURLToPath(new URL(relative, import.meta.url))

const WORKER = `
  import * as original from '@tangle-network/agent-app/turn-stream'
  import { createWorkloads } from ${JSON.stringify(pathTo('turn-workloads.mjs'))}
  export const { TurnStreamDO } = original
  export default {
    async fetch(request, env) {
      const { name, options } = await request.json()
      return Response.json(await createWorkloads(original, env.CHANNELS)[name](options))
    },
  }`

/** `run` makes one request, inside which the whole workload runs. */
export async function startOriginalOnWorkerd() {
  const entry = pathTo('../../__test__/peers/worker.js')
  const source = {
    name: 'source',
    resolveId: (id) => (id === entry ? id : null),
    load: (id) => (id === entry ? WORKER : null),
  }
  const { output } = await build({ input: entry, plugins: [source], platform: 'browser', write: false })
  const { Miniflare } = await importPeer('miniflare')
  const workerd = new Miniflare({
    cf: false,
    modules: true,
    script: output[0].code,
    compatibilityDate: '2026-01-01',
    durableObjects: { CHANNELS: { className: 'TurnStreamDO', useSQLite: true } },
    durableObjectsPersist: scratchDirectory(),
  })
  async function run(name, options) {
    const body = JSON.stringify({ name, options })
    return (await workerd.dispatchFetch('http://localhost/', { method: 'POST', body })).json()
  }
  return { run, close: () => workerd.dispose() }
}
