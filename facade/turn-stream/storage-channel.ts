import type { TurnEventRange, TurnExtras, TurnFrame, TurnReply, TurnStep } from '../binding.js'
import { revive } from '../errors.js'
import { KeyedQueue } from '../keyed-queue.js'
import { native } from '../native.js'
import { type Channel, type FrameListener, stringifyLock } from './channel.js'
import { tables, TURN_STREAM_STORAGE_KEYS } from './tables.js'
import type { BufferedTurnEvent, TurnStreamStorage } from './types.js'

const EMPTY = 'null'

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
  readonly #storage: TurnStreamStorage
  readonly #onFrame: FrameListener
  // Cloudflare lets no request in while another awaits storage. Other storage makes no such promise.
  readonly #queue = new KeyedQueue<StorageChannel>()
  readonly #remembered: (string | undefined)[] = tables.slots.map((slot) => (slot.stored ? undefined : EMPTY))
  readonly #logs: FrameLog[] = []

  constructor(storage: TurnStreamStorage, onFrame: FrameListener) {
    this.#storage = storage
    this.#onFrame = onFrame
  }

  run(path: string, body: string, extras?: TurnExtras, onReplay?: (frames: TurnFrame[]) => void): Promise<TurnReply> {
    return this.#queue.run(this, async () => {
      const slots = [...this.#remembered]
      let step = decide(path, body, slots, extras)
      if (step.missing) {
        for (const slot of step.missing) slots[slot] = await this.#read(slot)
        step = decide(path, body, slots, extras)
      }

      // Storage first: if it fails, memory is as it was and no viewer has seen the event.
      const { rows = [] } = step
      for (let index = 0; index < rows.length; index += 2) await this.#storage.put(rows[index], rows[index + 1])
      for (const [slot, json] of step.slots ?? []) if (tables.slots[slot].stored) await this.#write(slot, json)
      for (const [slot, json] of step.slots ?? []) if (tables.slots[slot].remembered) this.#remembered[slot] = json

      const { frame, keepFrom, reply, replayAfter } = step
      if (frame && keepFrom) this.#log(keepFrom.log).add(frame, keepFrom.position)
      if (frame) this.#onFrame(frame)
      if (reply.replay) {
        onReplay?.(reply.replay.concat(replayAfter ? this.#log(replayAfter.log).after(replayAfter.position) : []))
      }
      return reply
    })
  }

  async readEvents({ start, afterSeq }: TurnEventRange): Promise<BufferedTurnEvent[]> {
    const rows = await this.#queue.run(this, async () =>
      this.#storage.list<string>({ prefix: tables.eventPrefix, start }),
    )
    const events: BufferedTurnEvent[] = []
    for (const [key, event] of rows) {
      const seq = Number(key.slice(tables.eventPrefix.length))
      if (seq > afterSeq) events.push({ seq, event })
    }
    return events
  }

  async #read(slot: number): Promise<string> {
    const { key } = tables.slots[slot]
    const value = await this.#storage.get(key)
    if (value === undefined) return EMPTY
    return key === TURN_STREAM_STORAGE_KEYS.lock ? stringifyLock(value) : JSON.stringify(value)
  }

  #write(slot: number, json: string): Promise<unknown> {
    const { key } = tables.slots[slot]
    return json === EMPTY ? this.#storage.delete(key) : this.#storage.put(key, JSON.parse(json))
  }

  #log(index: number): FrameLog {
    return (this.#logs[index] ??= new FrameLog())
  }
}

function decide(path: string, body: string, slots: (string | undefined)[], extras?: TurnExtras): TurnStep {
  try {
    return native.turnStep(path, body, Date.now(), slots, extras)
  } catch (error) {
    throw revive(error)
  }
}
