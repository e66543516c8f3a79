import type { Duplex } from 'node:stream'

import type { WebSocket } from 'ws'

import type { TurnStreamSocket } from '../turn-stream/types.js'

export const CloseCode = { goingAway: 1001, failed: 1011, tryAgain: 1013 } as const

const HEARTBEAT_MS = 30_000

/** The frames sent in one turn of the event loop, such as a replay, leave each connection in one write. */
const corked = new Set<Duplex>()
/** A frame goes to each of a channel's viewers in turn, and is encoded for the first only. */
let encoded: { text: string; bytes: Buffer } | undefined

function flush(): void {
  for (const connection of corked) connection.uncork()
  corked.clear()
  encoded = undefined
}

/** A `ws` connection as a channel sees it. It is closed when it falls too far behind, or stops answering pings. */
export class Viewer implements TurnStreamSocket {
  readonly #socket: WebSocket
  readonly #connection: Duplex
  readonly #maxBufferedBytes: number
  #attachment: unknown = null

  constructor(socket: WebSocket, connection: Duplex, maxBufferedBytes: number) {
    this.#socket = socket
    this.#connection = connection
    this.#maxBufferedBytes = maxBufferedBytes

    let isAlive = true
    socket.on('pong', () => (isAlive = true))
    const heartbeat = setInterval(() => {
      if (!isAlive) return socket.terminate()
      isAlive = false
      socket.ping()
    }, HEARTBEAT_MS).unref()
    socket.on('close', () => clearInterval(heartbeat))
  }

  send(text: string): void {
    const socket = this.#socket
    if (socket.readyState !== socket.OPEN) return
    if (!corked.has(this.#connection)) {
      // What is already queued still goes out ahead of the close, so the viewer resumes with no gap.
      if (socket.bufferedAmount > this.#maxBufferedBytes) return this.close(CloseCode.tryAgain, 'Too slow')
      if (corked.add(this.#connection).size === 1) queueMicrotask(flush)
      this.#connection.cork()
    }
    if (encoded?.text !== text) encoded = { text, bytes: Buffer.from(text) }
    socket.send(encoded.bytes, { binary: false })
  }

  close(code?: number, reason?: string): void {
    this.#socket.close(code, reason)
  }

  serializeAttachment(value: unknown): void {
    this.#attachment = value
  }

  deserializeAttachment(): unknown {
    return this.#attachment
  }
}
