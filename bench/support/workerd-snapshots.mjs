// Runs in workerd. The benchmark points the import at turnkeep or at the original.
import { captureSandboxFiles } from 'turnkeep/snapshots'

import { memoryHandle } from '../../__test__/web/workers/memory-handle.mjs'

const files = new Map()

export default {
  /** PUT loads files, from their names, sizes and joined bytes. POST captures them, given the secrets. */
  async fetch(request) {
    if (request.method === 'PUT') {
      const body = await request.arrayBuffer()
      let offset = new Uint8Array(body).indexOf(0) + 1
      for (const [path, size] of JSON.parse(new TextDecoder().decode(body.slice(0, offset - 1))))
        files.set(`/workspace/${path}`, new Uint8Array(body.slice(offset, (offset += size))))
      return new Response()
    }
    const stored = new Map()
    const blobs = { head: async (key) => stored.has(key), put: async (key, bytes) => stored.set(key, bytes) }
    return Response.json(await captureSandboxFiles(memoryHandle(files), { blobs }, undefined, await request.json()))
  },
}
