import * as turnkeep from 'turnkeep'
import { openTurnHost } from 'turnkeep/host'

import { memoryHandle } from './memory-handle.mjs'

const encode = (text) => new TextEncoder().encode(text)

const jobs = {
  names: () => Object.keys(turnkeep),

  async snapshot(request, { BLOBS: blobs }) {
    const { texts, secrets } = await request.json()
    const files = new Map(Object.entries(texts).map(([path, text]) => [`/workspace/${path}`, encode(text)]))
    const snapshot = await turnkeep.captureSandboxFiles(memoryHandle(files), { blobs }, undefined, secrets)
    const restored = new Map()
    await turnkeep.restoreSandboxFiles(memoryHandle(restored), { blobs }, snapshot)
    return {
      snapshot,
      restored: Object.fromEntries([...restored].map(([path, bytes]) => [path, new TextDecoder().decode(bytes)])),
    }
  },

  answer(request, { SIDECAR }) {
    const connection = { runtimeUrl: SIDECAR, sessionId: 'thread' }
    return turnkeep
      .createInteractionAnswerRoute({ resolveConnection: async () => ({ ok: true, connection }) })
      .answer(request)
  },

  refusals: (_request, { BLOBS: blobs }) =>
    Promise.all(
      [
        turnkeep.openBlobStore('blobs'),
        turnkeep.captureDirectory('.', { blobs }),
        turnkeep.restoreDirectory('.', { files: [] }, { blobs }),
        openTurnHost({ path: 'turns.db' }),
      ].map((attempt) => attempt.catch((error) => error.message)),
    ),
}

export default {
  async fetch(request, env) {
    const result = await jobs[new URL(request.url).pathname.slice(1)](request, env)
    return result instanceof Response ? result : Response.json(result)
  },
}
