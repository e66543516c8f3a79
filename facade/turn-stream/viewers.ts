import type { TurnFrame } from '../binding.js'
import type { TurnLockScope, TurnStreamDOState, TurnStreamSocket } from './types.js'

/** What a socket carries through hibernation. */
export interface Attachment {
  sessionId: string
  scope: TurnLockScope
  /** Whether its replay is over, and live frames go straight to it. */
  synced: boolean
}

export const attachmentOf = (socket: TurnStreamSocket): Attachment | null =>
  socket.deserializeAttachment() as Attachment | null

/** Makes a socket one of a channel's viewers. It is sent nothing until it asks to `sync`. */
export function attachViewer(
  state: TurnStreamDOState,
  socket: TurnStreamSocket,
  { sessionId, scope }: Omit<Attachment, 'synced'>,
): void {
  state.acceptWebSocket(socket)
  socket.serializeAttachment({ sessionId, scope, synced: false } satisfies Attachment)
}

export function sendFrame(socket: TurnStreamSocket, viewer: Attachment, { text, audience }: TurnFrame): void {
  if (audience !== undefined && audience !== viewer.sessionId) return
  try {
    socket.send(text)
  } catch {
    // The socket is closing, and the others must still get the frame.
  }
}

/** Sends a channel's live frames to its viewers. */
export class Viewers {
  readonly #state: TurnStreamDOState
  /** Sockets that have had their replay and are waiting on `productSyncEvents`, with the frames that have come since. */
  readonly syncing: Map<TurnStreamSocket, TurnFrame[]> = new Map()

  constructor(state: TurnStreamDOState) {
    this.#state = state
  }

  deliver(frame: TurnFrame): void {
    for (const socket of this.#state.getWebSockets()) {
      const viewer = attachmentOf(socket)
      if (viewer?.synced) sendFrame(socket, viewer, frame)
      else this.syncing.get(socket)?.push(frame)
    }
  }
}
