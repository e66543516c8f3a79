import type { TurnEventRange, TurnExtras, TurnFrame, TurnReply, TurnStep } from '../binding.js'
import { revive } from '../errors.js'
import { native } from '../native.js'
import { type Channel, type FrameListener, stringifySlot } from './channel.js'
import { routeByPath, tables } from './tables.js'
import type { BufferedTurnEvent, TurnStreamStorage } from './types.js'

const SLOTS = tables.slots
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
    if (!storage.kv || storage.get !== own.get || storage.put !== own.put) return storage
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

/** A channel over a Durable Object's storage, or anything shaped like it. Replay is kept in memory. */
export class StorageChannel implements Channel {
  readonly #storage: KeyValues
  readonly #onFrame: FrameListener
  // Cloudflare lets no request in while another awaits storage, so there this costs a flag. Other storage needs the queue.
  #isBusy = false
  readonly #waiting: (() => void)[] = []
  readonly #remembered: (string | undefined)[] = SLOTS.map((slot) => (slot.stored ? undefined : EMPTY))
  readonly #logs: FrameLog[] = []

  constructor(storage: TurnStreamStorage, onFrame: FrameListener) {
    this.#storage = quickestView(storage)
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
    if (this.#isBusy) await this.#waitForTurn()
    this.#isBusy = true
    try {
      const slots = this.#remembered.slice()
      let step: TurnStep
      let missing: number[] | undefined = route.reads
      do {
        for (const slot of missing) slots[slot] = stringifySlot(await storage.get(SLOTS[slot].key))
        step = decide(route.index, body, slots, extras)
      } while ((missing = step.missing))

      // Storage first: if it fails, memory is as it was and no viewer has seen the event.
      const { rows = NONE, writes = NONE, frame, keepFrom, reply, replayAfter } = step
      for (let index = 0; index < rows.length; index += 2) await storage.put(rows[index], rows[index + 1])
      for (const [slot, json] of writes) {
        const { key, stored } = SLOTS[slot]
        if (stored) await (json === EMPTY ? storage.delete(key) : storage.put(key, JSON.parse(json)))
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
