import { deserialize, serialize } from 'node:v8'

import type { HostPage, TurnEventRange, TurnExtras, TurnFrame, TurnReply } from '../binding.js'
import { type Channel, type FrameListener, parseSlot, ServingStorage, stringifySlot } from '../turn-stream/channel.js'
import { routeByPath, tables } from '../turn-stream/tables.js'
import type { BufferedTurnEvent, TurnStreamStorage } from '../turn-stream/types.js'
import type { Thread } from './thread.js'

interface Codec {
  encode(value: unknown): string
  decode(text: string): unknown
}

const asJson: Codec = { encode: stringifySlot, decode: parseSlot }
const asText: Codec = { encode: (value) => value as string, decode: (text) => text }
const asClone: Codec = {
  encode: (value) => serialize(value).toString('base64'),
  // Copied, because typed arrays in the value would otherwise be views of Node's shared buffer pool.
  decode: (text) => deserialize(new Uint8Array(Buffer.from(text, 'base64'))),
}

/** What the endpoints read is kept as they wrote it. A subclass's own values are structured clones, as on Cloudflare. */
function codecOf(key: string): Codec {
  if (key.startsWith(tables.eventPrefix)) return asText
  return tables.slots.some((slot) => slot.key === key) ? asJson : asClone
}

/** One channel's rows in the database: its storage, and its requests run where the rows are. */
export class DatabaseChannel extends ServingStorage implements TurnStreamStorage, Channel {
  readonly #thread: Thread
  readonly #name: string
  /** Where the channel's instance takes its frames. */
  onFrame?: FrameListener

  constructor(thread: Thread, name: string) {
    super()
    this.#thread = thread
    this.#name = name
  }

  openChannel(onFrame: FrameListener): Channel {
    this.onFrame = onFrame
    return this
  }

  run(path: string, body: string, extras?: TurnExtras, onReplay?: (frames: TurnFrame[]) => void): Promise<TurnReply> {
    return this.#thread.call(
      (thread, id) => thread.request(id, this.#name, routeByPath.get(path)!.index, body, Date.now(), extras),
      ({ reply }) => {
        if (reply!.replay) onReplay?.(reply!.replay)
        return reply!
      },
    )
  }

  async readEvents({ start, afterSeq }: TurnEventRange): Promise<BufferedTurnEvent[]> {
    const events: BufferedTurnEvent[] = []
    await this.#scan(tables.eventPrefix, start, ({ text, ends, seqs }) => {
      for (let row = 0; row < seqs.length; row++) {
        if (seqs[row] > afterSeq) events.push({ seq: seqs[row], event: text.slice(ends[2 * row], ends[2 * row + 1]) })
      }
    })
    return events
  }

  get<T>(key: string): Promise<T | undefined> {
    return this.#thread.call(
      (thread, id) => thread.get(id, this.#name, key),
      ({ value }) => (value === undefined ? undefined : (codecOf(key).decode(value) as T)),
    )
  }

  async put(key: string, value: unknown): Promise<void> {
    const text = codecOf(key).encode(value)
    await this.#thread.call(
      (thread, id) => thread.put(id, this.#name, key, text),
      () => {},
    )
  }

  delete(key: string): Promise<boolean> {
    return this.#thread.call(
      (thread, id) => thread.delete(id, this.#name, key),
      ({ changed }) => changed!,
    )
  }

  async list<T>({ prefix = '', start = '' }: { prefix?: string; start?: string } = {}): Promise<Map<string, T>> {
    const found = new Map<string, T>()
    await this.#scan(prefix, start, ({ text, ends }) => {
      for (let index = 0; index < ends.length; index += 2) {
        const key = text.slice(ends[index - 1], ends[index])
        found.set(key, codecOf(key).decode(text.slice(ends[index], ends[index + 1])) as T)
      }
    })
    return found
  }

  #scan(prefix: string, start: string, onPage: (page: HostPage) => void): Promise<void> {
    return this.#thread.call(
      (thread, id) => thread.list(id, this.#name, prefix, start),
      () => {},
      onPage,
    )
  }
}
