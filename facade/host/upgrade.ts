import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http'
import type { Duplex } from 'node:stream'
import type { TLSSocket } from 'node:tls'

import type { WebSocket, WebSocketServer } from 'ws'

import { tables } from '../turn-stream/tables.js'
import { type Admission, admitViewer, DEFAULT_VIEWER_PATH } from '../turn-stream/upgrade.js'
import { attachViewer } from '../turn-stream/viewers.js'
import type { Channels } from './channels.js'
import type { Thread } from './thread.js'
import type { TurnHostUpgradeListener, TurnHostUpgradeOptions } from './types.js'
import { CloseCode, Viewer } from './viewer.js'

const MAX_BUFFERED_BYTES = 16 * 2 ** 20
/** How long a viewer has to finish the closing handshake once the host is closing. */
const GOODBYE_MS = 1000

const logError = (error: unknown): void => console.error('[turnkeep] A viewer was turned away by an error:', error)

/** Accepts a host's WebSocket viewers. */
export class Upgrades {
  readonly #thread: Thread
  readonly #channels: Channels
  #server?: WebSocketServer

  constructor(thread: Thread, channels: Channels) {
    this.#thread = thread
    this.#channels = channels
  }

  createListener(options: TurnHostUpgradeOptions): TurnHostUpgradeListener {
    if (typeof options?.authorize !== 'function') throw new TypeError('handleUpgrade needs an authorize function')
    const { path = DEFAULT_VIEWER_PATH, maxBufferedBytes = MAX_BUFFERED_BYTES, onError = logError } = options
    if (!(maxBufferedBytes >= 0)) throw new TypeError('maxBufferedBytes must be a number, 0 or more')
    // An `onError` that fails must not take the process with it.
    const report = (error: unknown): void => void (async () => onError(error))().catch(logError)
    const server = (this.#server ??= createWebSocketServer())

    const accept = async (message: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> => {
      const request = toRequest(message)
      if (!request) return refuse(socket, new Response('Bad request', { status: 400 }))
      const admission = await admitViewer(request, new URL(request.url), options)
      if ('refusal' in admission) return refuse(socket, admission.refusal)
      if (this.#thread.isClosed) return refuse(socket, new Response('The host is closed', { status: 503 }))
      // A subclass's constructor may throw, and that is best found out while a 500 can still be sent.
      this.#channels.open(admission.channelKey)
      server.handleUpgrade(message, socket, head, (ws) =>
        this.#serve(ws, new Viewer(ws, socket, maxBufferedBytes), admission, report),
      )
    }

    return function (this: Server | undefined, message, socket, head) {
      const isOurs = message.url?.split('?', 1)[0] === path
      // Node leaves an upgrade that nobody answers open for ever. Another listener may be about to answer it.
      if (!isOurs && this?.listenerCount?.('upgrade') !== 1) return false
      // Node has taken its own error listener off, and a reset would otherwise crash the process.
      socket.on('error', () => socket.destroy())
      const answer = isOurs ? accept(message, socket, head) : refuse(socket, new Response('Not found', { status: 404 }))
      answer.catch(async (error) => {
        await refuse(socket, new Response('Internal server error', { status: 500 }))
        report(error)
      })
      return isOurs
    }
  }

  #serve(ws: WebSocket, viewer: Viewer, admission: Admission, onError: (error: unknown) => void): void {
    const { channelKey } = admission
    const fail = (error: unknown): void => {
      viewer.close(CloseCode.failed, 'The host failed')
      if (!this.#thread.isClosed) onError(error)
    }
    /** Runs a method that a subclass may have overridden, and so may throw or reject. */
    const attempt = (method: () => unknown): Promise<unknown> => (async () => method())().catch(fail)

    const channel = this.#channels.watch(channelKey)
    const { instance } = channel
    attachViewer(channel, viewer, admission)

    // One message at a time, with the socket paused, so that a client cannot queue work without bound.
    let handled: Promise<unknown> = Promise.resolve()
    let unhandled = 0
    ws.on('message', (data: Buffer, isBinary) => {
      const message = isBinary ? new Uint8Array(data).buffer : data.toString()
      if (unhandled++ === 0) ws.pause()
      handled = handled.then(async () => {
        await attempt(() => instance.webSocketMessage(viewer, message))
        if (--unhandled === 0) ws.resume()
      })
    })
    ws.on('error', () => attempt(() => instance.webSocketError()))
    ws.on('close', (code, reason) => {
      channel.sockets.delete(viewer)
      void attempt(() => instance.webSocketClose(viewer, code, reason.toString()))
      void handled.then(() => this.#channels.release(channelKey))
    })
  }

  /** Closes every viewer, and cuts off those that do not answer. */
  async close(): Promise<void> {
    const server = this.#server
    if (!server) return
    for (const ws of server.clients) ws.close(CloseCode.goingAway, 'The host is closing')
    const deadline = setTimeout(() => server.clients.forEach((ws) => ws.terminate()), GOODBYE_MS)
    await new Promise((resolve) => server.close(resolve))
    clearTimeout(deadline)
  }
}

function createWebSocketServer(): WebSocketServer {
  // Loaded on first use: a process that only takes locks has no need of it.
  const ws = require('ws') as typeof import('ws')
  return new ws.WebSocketServer({ noServer: true, maxPayload: tables.maxViewerMessageBytes })
}

function toRequest({ url, headers, socket }: IncomingMessage): Request | undefined {
  const scheme = (socket as TLSSocket).encrypted ? 'https' : 'http'
  try {
    const { origin } = new URL(`${scheme}://${headers.host ?? 'localhost'}`)
    return new Request(origin + url, { headers: headers as Record<string, string> })
  } catch {
    return undefined
  }
}

async function refuse(socket: Duplex, response: Response): Promise<void> {
  const body = Buffer.from(await response.arrayBuffer())
  const headers = new Headers(response.headers)
  for (const name of ['Transfer-Encoding', 'Content-Encoding']) headers.delete(name)
  headers.set('Content-Length', String(body.length))
  headers.set('Connection', 'close')
  const lines = [...headers].map(([name, value]) => `${name}: ${value}\r\n`).join('')
  const head = `HTTP/1.1 ${response.status} ${STATUS_CODES[response.status] ?? ''}\r\n${lines}\r\n`
  socket.end(Buffer.concat([Buffer.from(head, 'latin1'), body]), () => socket.destroy())
}
