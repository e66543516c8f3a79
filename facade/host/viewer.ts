import type { WebSocket } from 'ws'

import type { TurnStreamSocket } from '../turn-stream/types.js'

export const CloseCode = { goingAway: 1001, failed: 1011, tryAgain: 1013 } as const

const HEARTBEAT_MS = 30_000

/** A frame goes to each of a channel's viewers in turn, and is encoded for the first only. */
let encoded: { text: string; bytes: Buffer } | undefined

function encode(text: string): Buffer {
  if (!encoded) queueMicrotask(() => (encoded = undefined))
  if (encoded?.text !== text) encoded = { text, bytes: Buffer.from(text) }
  return encoded.bytes
}

/** A `ws` connection as a channel sees it. It is closed when it falls too far behind, or stops answering pings. */
export class Viewer implements TurnStreamSocket {
  readonly #socket: WebSocket
  readonly #maxBufferedBytes: number
  #attachment: unknown = null

  constructor(socket: WebSocket, maxBufferedBytes: number) {
    this.#socket = socket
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
    // What is already queued still goes out ahead of the close, so the viewer has no gap to resume over.
    if (socket.bufferedAmount > this.#maxBufferedBytes) this.close(CloseCode.tryAgain, 'Too slow: reconnect and sync')
    else socket.send(encode(text), { binary: false })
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
