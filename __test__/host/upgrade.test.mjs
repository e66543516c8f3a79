import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'

import { TurnStreamDO } from 'turnkeep/turn-stream'
import { WebSocket } from 'ws'

import { createGate, emit, STARTED, THREAD, waitFor } from '../turn-stream/helpers.mjs'
import { openHost, SQLITE } from './databases.mjs'
import { serveViewers, viewerUrl, watch } from './viewers.mjs'

async function start(t, upgradeOptions, hostOptions) {
  const host = await openHost(t, { ...SQLITE.create(), ...hostOptions })
  const server = await serveViewers(t, host, upgradeOptions)
  return { host, server, namespace: host.namespace, port: server.address().port }
}

async function refusal(url, options) {
  const [, response] = await once(new WebSocket(url, options), 'unexpected-response')
  return { status: response.statusCode, headers: response.headers, body: await text(response) }
}

function handshake(port, host = 'app.test') {
  const socket = connect(port, '127.0.0.1')
  socket.write(
    `GET /api/session-stream?workspaceId=acme HTTP/1.1\r\nHOST: ${host}\r\nconnection: keep-alive, Upgrade\r\n` +
      'UPGRADE: WebSocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n',
  )
  return socket
}

describe('handleUpgrade', { skip: SQLITE.skip }, () => {
  test('authorize is required', async (t) => {
    const host = await openHost(t, SQLITE.create())
    assert.throws(() => host.handleUpgrade({}), { name: 'TypeError', message: /authorize/ })
  })

  test('authorize sees the request, and its refusal reaches the client', async (t) => {
    const seen = []
    async function authorize(request, target) {
      seen.push(request.headers.get('Cookie'), target)
      return {
        ok: false,
        response: Response.json({ error: 'Pas à vous' }, { status: 403, headers: { 'X-Why': 'no' } }),
      }
    }
    const { port } = await start(t, { authorize })
    const { status, headers, body } = await refusal(viewerUrl(port, THREAD), { headers: { Cookie: 'user=1' } })
    assert.deepEqual([status, headers['x-why'], body], [403, 'no', '{"error":"Pas à vous"}'])
    assert.deepEqual(seen, ['user=1', THREAD])
    for (const target of [{}, { workspaceId: 'acme', threadId: '' }]) {
      assert.equal((await refusal(viewerUrl((await start(t)).port, target))).status, 400)
    }
  })

  test('an authorize that throws, or answers anything but ok, lets nobody in', async (t) => {
    for (const authorize of [
      () => Promise.reject(new Error('private')),
      () => undefined,
      () => true,
      () => ({ ok: false }),
    ]) {
      const reported = createGate()
      const { port } = await start(t, { authorize, onError: reported.open })
      const { status, body } = await refusal(viewerUrl(port, THREAD))
      assert.deepEqual([status, body], [500, 'Internal server error'])
      assert.ok((await reported.opened) instanceof Error)
    }
  })

  test('another path is a 404, unless another listener may want it', async (t) => {
    const { port, server } = await start(t)
    assert.equal((await refusal(`ws://127.0.0.1:${port}/other`)).status, 404)
    server.on('upgrade', (_, socket) => socket.end('HTTP/1.1 418 Mine\r\nContent-Length: 0\r\n\r\n'))
    assert.equal((await refusal(`ws://127.0.0.1:${port}/other`)).status, 418)
  })

  test('headers may be in any case, and a bad Host is a 400', async (t) => {
    const { port } = await start(t)
    for (const [host, status] of [
      ['app.test', 101],
      ['a b', 400],
    ]) {
      const socket = handshake(port, host)
      assert.match(String((await once(socket, 'data'))[0]), new RegExp(`^HTTP/1.1 ${status}`))
      socket.destroy()
    }
  })

  test('a client that resets while it is being authorized harms nobody', async (t) => {
    const [asked, answer] = [createGate(), createGate()]
    const { port, namespace } = await start(t, { authorize: () => (asked.open(), answer.opened) })
    const socket = handshake(port)
    await asked.opened
    await once(socket.resetAndDestroy(), 'close')
    answer.open({ ok: true })
    const viewer = await watch(port, namespace, THREAD)
    await emit(namespace, 'run', STARTED)
    assert.equal((await viewer.events()).length, 1)
  })

  test('a viewer too slow to keep up is closed, and resumes with no gap', async (t) => {
    const { port, namespace } = await start(t, { maxBufferedBytes: 2 ** 20 })
    const slow = await watch(port, namespace, THREAD)
    slow.socket.pause()
    const total = 48
    for (let sent = 0; sent < total; sent++) await emit(namespace, 'run', 'text', { text: 'x'.repeat(2 ** 19) })
    slow.socket.resume()
    assert.equal(await slow.closed, 1013)

    const seqs = slow.received.map((event) => event.seq)
    while (seqs.length < total) {
      const socket = new WebSocket(viewerUrl(port, THREAD))
      socket.on('open', () => socket.send(JSON.stringify({ type: 'sync', afterSeq: seqs.at(-1), executionId: 'run' })))
      socket.on('message', (data) => seqs.push(JSON.parse(data).seq) === total && socket.close())
      await once(socket, 'close')
    }
    assert.deepEqual(
      seqs,
      Array.from({ length: total }, (_, index) => index + 1),
    )
  })

  test('a message over 64 KiB closes its viewer', async (t) => {
    const { port, namespace } = await start(t)
    const viewer = await watch(port, namespace, THREAD)
    viewer.socket.send('x'.repeat(2 ** 16 + 1))
    assert.equal(await viewer.closed, 1009)
  })

  test('a hook that throws closes its viewer, and is reported', async (t) => {
    const [failure, reported] = [new Error('hook'), createGate()]
    class Failing extends TurnStreamDO {
      productSyncEvents() {
        throw failure
      }
    }
    const { port } = await start(t, { onError: reported.open }, { durableObject: Failing })
    const socket = new WebSocket(viewerUrl(port, THREAD))
    socket.on('open', () => socket.send('{"type":"sync"}'))
    assert.equal((await once(socket, 'close'))[0], 1011)
    assert.equal(await reported.opened, failure)
  })

  test('an onError that fails is logged, and the process goes on', async (t) => {
    const logged = t.mock.method(console, 'error', () => {})
    class Failing extends TurnStreamDO {
      productSyncEvents = () => Promise.reject(new Error('hook'))
    }
    const authorize = async (_, { threadId }) => ({ ok: threadId !== null })
    const throwing = () => {
      throw new Error('logger')
    }
    for (const onError of [throwing, async () => throwing()]) {
      const { port } = await start(t, { authorize, onError }, { durableObject: Failing })
      assert.equal((await refusal(viewerUrl(port, { workspaceId: 'acme' }))).status, 500)
      const socket = new WebSocket(viewerUrl(port, THREAD))
      socket.on('open', () => socket.send('{"type":"sync"}'))
      assert.equal((await once(socket, 'close'))[0], 1011)
    }
    await waitFor(() => logged.mock.callCount() === 4)
  })

  test('a viewer is not read from while its messages wait to be handled', async (t) => {
    let handled = 0
    class Slow extends TurnStreamDO {
      async webSocketMessage() {
        await sleep(1)
        handled++
      }
    }
    const { port, server } = await start(t, {}, { durableObject: Slow })
    const socket = new WebSocket(viewerUrl(port, THREAD))
    const [[connection]] = await Promise.all([once(server, 'connection'), once(socket, 'open')])
    for (let sent = 0; sent < 4000; sent++) socket.send('x'.repeat(1000))
    await waitFor(() => handled >= 100)
    socket.terminate()
    assert.ok(connection.bytesRead - handled * 1000 < 2 ** 19, `${connection.bytesRead} bytes were read`)
  })

  test('a viewer that pings and takes no pongs is cut off', async (t) => {
    const { port, server } = await start(t)
    const socket = new WebSocket(viewerUrl(port, THREAD))
    const [[connection]] = await Promise.all([once(server, 'connection'), once(socket, 'open')])
    // Nothing more leaves the server, as when the client's buffers are full.
    connection.cork()
    for (let sent = 0; sent < 1000; sent++) socket.ping()
    await waitFor(() => connection.destroyed)
  })

  test('closing the host sends what is pending, closes viewers and admits no more', async (t) => {
    const { host, port, namespace } = await start(t)
    const viewer = await watch(port, namespace, THREAD)
    await Promise.all([emit(namespace, 'run', STARTED), host.close()])
    assert.deepEqual([await viewer.closed, viewer.received.length], [1001, 1])
    assert.equal((await refusal(viewerUrl(port, THREAD))).status, 503)
  })
})
