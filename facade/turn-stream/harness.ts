import { TurnStreamDO } from './durable-object.js'
import { createLocalStub } from './local-stub.js'
import type {
  TurnStreamDOOptions,
  TurnStreamDOState,
  TurnStreamNamespaceLike,
  TurnStreamSocket,
  TurnStreamStorage,
} from './types.js'
import { attachViewer } from './viewers.js'

/** A viewer that records what it is sent. */
export interface MemoryTurnStreamSocket extends TurnStreamSocket {
  readonly frames: string[]
  readonly closed: boolean
}

/** One channel of the harness. */
export interface MemoryTurnStreamChannel {
  /** Attaches a viewer and syncs it. `executionId` names the execution that `afterSeq` belongs to. */
  connect(input: {
    sessionId: string
    scope: 'thread' | 'workspace'
    afterSeq?: number
    executionId?: string
  }): Promise<MemoryTurnStreamSocket>
  readonly instance: TurnStreamDO
}

/** Channels in memory. */
export interface MemoryTurnStreamHarness {
  namespace: TurnStreamNamespaceLike
  /** The channel of this key, such as `threadChannelKey(workspaceId, threadId)`. */
  channel(name: string): MemoryTurnStreamChannel
}

/**
 * Runs channels in this process's memory, for tests and local development.
 * `createInstance` builds a subclass; `options` applies to the instance that is built without it.
 */
export function createMemoryTurnStreamHarness(
  createInstance?: (state: TurnStreamDOState) => TurnStreamDO,
  options: TurnStreamDOOptions = {},
): MemoryTurnStreamHarness {
  const create = createInstance ?? ((state) => new TurnStreamDO(state, undefined, options))
  const channels = new Map<string, MemoryTurnStreamChannel>()

  function channel(name: string): MemoryTurnStreamChannel {
    let found = channels.get(name)
    if (!found) channels.set(name, (found = createChannel(create)))
    return found
  }

  const namespace: TurnStreamNamespaceLike = {
    idFromName: (name) => name,
    get(id) {
      const { instance } = channel(String(id))
      return createLocalStub(() => instance)
    },
  }
  return { namespace, channel }
}

function createChannel(create: (state: TurnStreamDOState) => TurnStreamDO): MemoryTurnStreamChannel {
  let sockets: MemoryTurnStreamSocket[] = []
  const state: TurnStreamDOState = {
    storage: createStorage(),
    acceptWebSocket: (socket) => void sockets.push(socket as MemoryTurnStreamSocket),
    getWebSockets() {
      sockets = sockets.filter((socket) => !socket.closed)
      return [...sockets]
    },
  }
  const instance = create(state)
  return {
    instance,
    async connect({ sessionId, scope, afterSeq = 0, executionId }) {
      const socket = createSocket()
      attachViewer(state, socket, { sessionId, scope })
      await instance.webSocketMessage(socket, JSON.stringify({ type: 'sync', afterSeq, executionId }))
      return socket
    },
  }
}

function createSocket(): MemoryTurnStreamSocket {
  let attachment: unknown = null
  const socket = {
    frames: [] as string[],
    closed: false,
    send(frame: string) {
      if (socket.closed) throw new Error('socket closed')
      socket.frames.push(frame)
    },
    close() {
      socket.closed = true
    },
    serializeAttachment(value: unknown) {
      attachment = value
    },
    deserializeAttachment: () => attachment,
  }
  return socket
}

function createStorage(): TurnStreamStorage {
  const values = new Map<string, unknown>()
  return {
    get: async <T>(key: string) => values.get(key) as T | undefined,
    put: async (key, value) => void values.set(key, value),
    delete: async (key) => values.delete(key),
    async list<T>({ prefix, start = '' }: { prefix: string; start?: string }) {
      const keys = [...values.keys()].filter((key) => key >= start && key.startsWith(prefix))
      const found = new Map<string, T>()
      for (const key of keys.sort()) found.set(key, values.get(key) as T)
      return found
    },
  }
}
