import type { TurnEventRange, TurnExtras, TurnFrame, TurnReply, TurnStep } from '../binding.js'
import { revive } from '../errors.js'
import { native } from '../native.js'
import { type Channel, type FrameListener, parseSlot, stringifySlot } from './channel.js'
import { routeByPath, routes, tables, TURN_STREAM_STORAGE_KEYS } from './tables.js'
import type { BufferedTurnEvent, DurableTurnLock, TurnStreamStorage } from './types.js'

const SLOTS = tables.slots
const LOCK = SLOTS.findIndex((slot) => slot.key === TURN_STREAM_STORAGE_KEYS.lock)
const EMPTY = 'null'
const NONE: never[] = []

/** Storage whose answers may or may not be promises. */
interface KeyValues {
  get(key: string): unknown
  put(key: string, value: unknown): unknown
  delete(key: string): unknown
  list(range: { prefix: string; start: string }): Iterable<[string, string]> | Promise<Iterable<[string, string]>>
}

/** A SQLite-backed Durable Object offers the same data, sooner, as `kv`. Storage that the app wraps is not bypassed. */
function quickestView(storage: TurnStreamStorage & { kv?: KeyValues }): KeyValues {
  try {
    const own = Object.getPrototypeOf(storage)
    const isWrapped = (['get', 'put', 'delete', 'list'] as const).some((method) => storage[method] !== own[method])
    if (!storage.kv || isWrapped) return storage
    // This throws on an object with the older, key-value backend.
    storage.kv.get(SLOTS[0].key)
    return storage.kv
  } catch {
    return storage
  }
}

/** Frames at consecutive positions, counted from 1. */
class FrameLog {
  readonly #frames: TurnFrame[] = []
  #dropped = 0

  add(frame: TurnFrame, keepFrom: number): void {
    this.#frames.push(frame)
    for (; this.#dropped + 1 < keepFrom; this.#dropped++) this.#frames.shift()
  }

  after(position: number): TurnFrame[] {
    return this.#frames.slice(Math.max(0, position - this.#dropped))
  }
}

/** A subclass's own `loadActiveLock`, if it has one. */
type FindLockLoader = () => (() => Promise<DurableTurnLock | null>) | undefined

/** A channel over a Durable Object's storage, or anything shaped like it. Replay is kept in memory. */
export class StorageChannel implements Channel {
  readonly #storage: KeyValues
  readonly #onFrame: FrameListener
  readonly #findLockLoader: FindLockLoader
  #isLoadingLock = false
  // Cloudflare lets no request in while another awaits storage, so there this costs a flag. Other storage needs the queue.
  #isBusy = false
  readonly #waiting: (() => void)[] = []
  readonly #remembered: (string | undefined)[] = SLOTS.map((slot) => (slot.stored ? undefined : EMPTY))
  readonly #logs: FrameLog[] = []

  constructor(storage: TurnStreamStorage, onFrame: FrameListener, findLockLoader: FindLockLoader) {
    this.#storage = quickestView(storage)
    this.#findLockLoader = findLockLoader
    this.#onFrame = onFrame
  }

  async run(
    path: string,
    body: string,
    extras?: TurnExtras,
    onReplay?: (frames: TurnFrame[]) => void,
  ): Promise<TurnReply> {
    const storage = this.#storage
    const route = routeByPath.get(path)!
    const isLoad = path === routes.loadLock
    // The step in progress is waiting for this, so it cannot queue. It writes nothing, so it need not.
    if (isLoad && this.#isLoadingLock) return this.#peek(route.index, body)
    if (this.#isBusy) await this.#waitForTurn()
    this.#isBusy = true
    try {
      const slots = this.#remembered.slice()
      let step: TurnStep
      let missing: number[] | undefined = route.reads
      do {
        for (const slot of missing) {
          const loader = slot === LOCK && !isLoad ? this.#findLockLoader() : undefined
          slots[slot] = stringifySlot(await (loader ? this.#loadLockWith(loader) : storage.get(SLOTS[slot].key)))
        }
        step = decide(route.index, body, slots, extras)
      } while ((missing = step.missing))

      // Storage first: if it fails, memory is as it was and no viewer has seen the event.
      const { rows = NONE, writes = NONE, frame, keepFrom, reply, replayAfter } = step
      for (let index = 0; index < rows.length; index += 2) await storage.put(rows[index], rows[index + 1])
      for (const [slot, json] of writes) {
        const { key, stored } = SLOTS[slot]
        if (stored) await (json === EMPTY ? storage.delete(key) : storage.put(key, parseSlot(json)))
      }
      for (const [slot, json] of writes) if (SLOTS[slot].remembered) this.#remembered[slot] = json

      if (frame && keepFrom) this.#log(keepFrom.log).add(frame, keepFrom.position)
      if (frame) this.#onFrame(frame)
      if (reply.replay) {
        onReplay?.(reply.replay.concat(replayAfter ? this.#log(replayAfter.log).after(replayAfter.position) : NONE))
      }
      return reply
    } finally {
      this.#passTurn()
    }
  }

  async readEvents({ start, afterSeq }: TurnEventRange): Promise<BufferedTurnEvent[]> {
    if (this.#isBusy) await this.#waitForTurn()
    this.#isBusy = true
    try {
      const events: BufferedTurnEvent[] = []
      for (const [key, event] of await this.#storage.list({ prefix: tables.eventPrefix, start })) {
        const seq = Number(key.slice(tables.eventPrefix.length))
        if (seq > afterSeq) events.push({ seq, event })
      }
      return events
    } finally {
      this.#passTurn()
    }
  }

  async #loadLockWith(loader: () => Promise<unknown>): Promise<unknown> {
    this.#isLoadingLock = true
    try {
      return await loader()
    } finally {
      this.#isLoadingLock = false
    }
  }

  async #peek(route: number, body: string): Promise<TurnReply> {
    const slots = this.#remembered.slice()
    slots[LOCK] = stringifySlot(await this.#storage.get(SLOTS[LOCK].key))
    return decide(route, body, slots).reply
  }

  #waitForTurn(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve))
  }

  #passTurn(): void {
    const next = this.#waiting.shift()
    this.#isBusy = next !== undefined
    next?.()
  }

  #log(index: number): FrameLog {
    return (this.#logs[index] ??= new FrameLog())
  }
}

function decide(route: number, body: string, slots: (string | undefined)[], extras?: TurnExtras): TurnStep {
  try {
    return native.turnStep(route, body, Date.now(), slots, extras)
  } catch (error) {
    throw revive(error)
  }
}
