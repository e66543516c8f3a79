import type { TurnEventRange, TurnExtras, TurnFrame, TurnReply } from '../binding.js'
import { numeric } from './numbers.js'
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

// JSON cannot hold the expiry of a lock that never expires, so in the core the largest number stands in for it.
const NEVER = Number.MAX_VALUE
const NEVER_IN_JSON = `"expiresAt":${NEVER}`

/** A slot's value, as the core reads it. */
export function stringifySlot(value: unknown): string {
  const lock = value as { expiresAt?: number } | null
  const expiresAt = lock?.expiresAt === Infinity ? NEVER : numeric(lock?.expiresAt)
  const isPlain = typeof expiresAt !== 'number' || expiresAt === lock?.expiresAt
  return JSON.stringify(isPlain ? value : { ...lock, expiresAt }) ?? 'null'
}

/** A slot's value, or a reply that holds one, as a subclass sees it. */
export const parseSlot = (json: string): unknown => JSON.parse(json.replace(NEVER_IN_JSON, '"expiresAt":1e999'))

/** A reply, as `JSON.stringify` would have written it. */
export const showReply = (json: string): string => json.replace(NEVER_IN_JSON, '"expiresAt":null')
