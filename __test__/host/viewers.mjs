import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'

import { threadChannelKey } from 'turnkeep/turn-stream'
import { WebSocket } from 'ws'

import { postTo, waitFor } from '../turn-stream/helpers.mjs'

/** Serves a host's viewers on loopback until the test ends. */
export async function serveViewers(test, host, options) {
  const server = createServer()
  server.on('upgrade', host.handleUpgrade({ authorize: async () => ({ ok: true }), ...options }))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  test.after(() => server.close())
  return server
}

export const viewerUrl = (port, target) => `ws://127.0.0.1:${port}/api/session-stream?${new URLSearchParams(target)}`

/**
 * Connects and syncs. Frames arrive in order, so once a marker broadcast through `namespace` has arrived, so has
 * everything before it.
 */
export async function watch(port, namespace, target, sync) {
  const socket = new WebSocket(viewerUrl(port, target))
  const [received, markers] = [[], new Set()]
  socket.on('message', (data) => {
    const event = JSON.parse(data)
    if (event.type === 'marker') markers.add(event.id)
    else received.push(event)
  })
  const closed = new Promise((resolve) => socket.on('close', resolve))
  await once(socket, 'open')
  socket.send(JSON.stringify({ type: 'sync', ...sync }))

  const key = target.threadId ? threadChannelKey(target.workspaceId, target.threadId) : target.workspaceId
  async function events() {
    const id = randomUUID()
    // Again and again, because a viewer whose sync has not yet arrived misses it.
    await waitFor(async () => {
      await postTo(namespace, key, '/broadcast', JSON.stringify({ type: 'marker', id }))
      await sleep(5)
      return markers.has(id)
    })
    return received
  }
  await events()
  return { socket, closed, received, events }
}
