import type { TurnEventRange, TurnExtras, TurnFrame, TurnReply } from '../binding.js'
import type { BufferedTurnEvent } from './types.js'

/** Where a channel's requests meet its state. Each call is one atomic step, and calls take effect in order. */
export interface Channel {
  /** `onReplay` gets a `sync`'s frames in their place among the live ones: after those they cover, before the rest. */
  run(path: string, body: string, extras?: TurnExtras, onReplay?: (frames: TurnFrame[]) => void): Promise<TurnReply>
  readEvents(range: TurnEventRange): Promise<BufferedTurnEvent[]>
}

export type FrameListener = (frame: TurnFrame) => void

/** Storage that runs requests itself, as a host's does. */
export abstract class ServingStorage {
  abstract openChannel(onFrame: FrameListener): Channel
}

/** A reply before it becomes a `Response`. With neither `json` nor `events`, it is a plain OK. */
export interface Answer {
  status: number
  json?: string
  events?: BufferedTurnEvent[]
}

/** A `fetch` in this process offers a way round `Request` and `Response`, which are costly on Node, under this key. */
export const DIRECT: unique symbol = Symbol('turnkeep.direct')

/** Gives `undefined` when the request has to go through `fetch` after all. */
export type DirectCall = (path: string, body: string) => Promise<Answer> | undefined

/** A slot's value as JSON, which has no way to write the expiry of a lock that never expires. */
export function stringifySlot(value: unknown): string {
  const lock = value as { expiresAt?: unknown } | null
  return JSON.stringify(lock?.expiresAt === Infinity ? { ...lock, expiresAt: Number.MAX_VALUE } : value) ?? 'null'
}
