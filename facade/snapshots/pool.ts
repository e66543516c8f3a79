import { Pacer } from './pacer.js'

/** The most calls that one job has running on a handle and a store. */
export const CALLS_AT_ONCE = 16

/**
 * Runs `task` for each index below `count`, starting them in order and at most {@link CALLS_AT_ONCE} at a time.
 * After a failure it starts no more, waits for those running, and throws the error of the lowest index.
 */
export async function forEachLimited(
  count: number,
  task: (index: number) => unknown,
  pacer: Pacer = new Pacer(),
): Promise<void> {
  let next = 0
  let failure: { index: number; error: unknown } | undefined
  const work = async (): Promise<void> => {
    while (next < count && !failure) {
      const index = next++
      try {
        await task(index)
      } catch (error) {
        if (index < ((failure as { index: number } | undefined)?.index ?? count)) failure = { index, error }
      }
      if (pacer.isDue) await pacer.rest()
    }
  }
  await Promise.all(Array.from({ length: Math.min(count, CALLS_AT_ONCE) }, work))
  if (failure) throw failure.error
}

/** Bounds the bytes that running tasks hold. A task that is larger than the whole budget runs alone. */
export class ByteBudget {
  readonly #limit: number
  readonly #waiting: Array<{ bytes: number; start: () => void }> = []
  #held = 0

  constructor(limit: number) {
    this.#limit = limit
  }

  /** Runs `task` once there is room, first come first served. */
  async spend<T>(bytes: number, task: () => Promise<T>): Promise<T> {
    if (this.#waiting.length === 0 && this.#fits(bytes)) this.#held += bytes
    else await new Promise<void>((start) => this.#waiting.push({ bytes, start }))
    try {
      return await task()
    } finally {
      this.#held -= bytes
      while (this.#waiting.length > 0 && this.#fits(this.#waiting[0].bytes)) {
        const next = this.#waiting.shift()!
        this.#held += next.bytes
        next.start()
      }
    }
  }

  #fits(bytes: number): boolean {
    return this.#held === 0 || this.#held + bytes <= this.#limit
  }
}
