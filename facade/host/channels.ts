import type { TurnFrame } from '../binding.js'
import type { TurnStreamDO } from '../turn-stream/durable-object.js'
import type { TurnStreamDOState, TurnStreamSocket } from '../turn-stream/types.js'
import { DatabaseChannel } from './storage.js'
import type { FeedListener, Thread } from './thread.js'
import { CloseCode } from './viewer.js'

/** How many of a subclass's instances stay in memory with nothing else to hold them. */
const RECENT_INSTANCES = 1024

/** A channel's instance in this process, and the state that it was built on. */
export class OpenChannel implements TurnStreamDOState {
  readonly storage: DatabaseChannel
  readonly instance: TurnStreamDO
  readonly sockets: Set<TurnStreamSocket> = new Set()

  constructor(storage: DatabaseChannel, create: (state: TurnStreamDOState) => TurnStreamDO) {
    this.storage = storage
    this.instance = create(this)
    if (!storage.onFrame) throw new TypeError("A subclass must pass the host's state.storage on to TurnStreamDO")
  }

  readonly acceptWebSocket = (socket: TurnStreamSocket): void => void this.sockets.add(socket)
  readonly getWebSockets = (): TurnStreamSocket[] => [...this.sockets]
}

/**
 * The channels that this process has open. All of a channel's state is in the database, so an idle one costs nothing.
 *
 * A subclass may keep state in its fields. Its instance therefore lasts while it has viewers, was used lately, or is
 * still reachable from work that it started.
 */
export class Channels implements FeedListener {
  readonly #thread: Thread
  readonly #create: (state: TurnStreamDOState) => TurnStreamDO
  readonly #isStateful: boolean
  readonly #watched = new Map<string, OpenChannel>()
  readonly #recent = new Map<string, OpenChannel>()
  readonly #reachable = new Map<string, WeakRef<OpenChannel>>()
  readonly #collected = new FinalizationRegistry<string>((name) => {
    if (!this.#reachable.get(name)?.deref()) this.#reachable.delete(name)
  })

  constructor(thread: Thread, create: (state: TurnStreamDOState) => TurnStreamDO, isStateful: boolean) {
    this.#thread = thread
    this.#create = create
    this.#isStateful = isStateful
  }

  open(name: string): OpenChannel {
    if (!this.#isStateful) return this.#watched.get(name) ?? this.#build(name)

    let channel = this.#reachable.get(name)?.deref()
    if (!channel) {
      channel = this.#build(name)
      this.#reachable.set(name, new WeakRef(channel))
      this.#collected.register(channel, name)
    }
    this.#recent.delete(name)
    this.#recent.set(name, channel)
    if (this.#recent.size > RECENT_INSTANCES) this.#recent.delete(this.#recent.keys().next().value!)
    return channel
  }

  /** Opens a channel for a viewer, and holds it until `release` finds that it has none. */
  watch(name: string): OpenChannel {
    const channel = this.open(name)
    this.#watched.set(name, channel)
    return channel
  }

  release(name: string): void {
    if (this.#watched.get(name)?.sockets.size) return
    this.#watched.delete(name)
    this.#thread.unwatch(name)
  }

  frame(name: string, frame: TurnFrame): void {
    this.#watched.get(name)?.storage.onFrame?.(frame)
  }

  lost(name: string): void {
    for (const socket of this.#watched.get(name)?.sockets ?? []) socket.close(CloseCode.tryAgain, 'Events were missed')
  }

  #build(name: string): OpenChannel {
    return new OpenChannel(new DatabaseChannel(this.#thread, name), this.#create)
  }
}
