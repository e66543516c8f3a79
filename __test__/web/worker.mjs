// Bundles a Worker as Wrangler does, and runs it in workerd.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { importPeer, resolvePeer } from '../peers/index.mjs'

const { build } = await importPeer('esbuild')
const { Miniflare } = await importPeer('miniflare')

/** `alias` maps an import to another file; the other options are Miniflare's. */
export async function startWorker(entry, { alias, ...options } = {}) {
  const modules = []
  const wasmAsModule = {
    name: 'wasm-as-module',
    setup: (builder) =>
      builder.onResolve({ filter: /\.wasm$/ }, ({ path, resolveDir }) => {
        modules.push({
          type: 'CompiledWasm',
          path: join('/worker', path),
          contents: readFileSync(join(resolveDir, path)),
        })
        return { path, external: true }
      }),
  }
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    plugins: [wasmAsModule],
    alias,
    tsconfigRaw: {},
    write: false,
  })
  const worker = new Miniflare({
    modules: [{ type: 'ESModule', path: '/worker/index.js', contents: outputFiles[0].text }, ...modules],
    modulesRoot: '/worker',
    compatibilityDate: '2026-04-01',
    cf: false,
    ...options,
  })
  try {
    await worker.ready
  } catch (error) {
    await worker.dispose().catch(() => {})
    throw error
  }
  return worker
}

/** For `alias`: a Worker that imports turnkeep's turn stream gets the original's. */
export const ORIGINAL_TURN_STREAM = { 'turnkeep/turn-stream': resolvePeer('@tangle-network/agent-app/turn-stream') }

/** For a Worker that exports `TurnStreamDO`. */
export const durableObjects = { TURNS: { className: 'TurnStreamDO', useSQLite: true } }
