import type { HostDatabase, HostEvent, HostPage, HostThread, TurnFrame } from '../binding.js'
import { revive } from '../errors.js'
import { native } from '../native.js'

const OPENING = 0
const LAST_ID = 2 ** 30
const NEVER_MS = 2 ** 31 - 1

interface Call {
  /** Runs in its place among the frames, which a promise's continuation would not. */
  settle(event: HostEvent): void
  reject(error: Error): void
  onPage?(page: HostPage): void
}

export interface FeedListener {
  frame(channel: string, frame: TurnFrame): void
  lost(channel: string): void
}

export const closedError = (): Error => Object.assign(new Error('The turn host is closed'), { code: 'HOST_CLOSED' })

/** Turns the numbered calls of a host's thread into promises. It keeps the process alive only while one is pending. */
export class Thread {
  readonly #native: HostThread
  readonly #calls = new Map<number, Call>()
  readonly #keepAlive: NodeJS.Timeout
  readonly #stopped: Promise<void>
  #markStopped!: () => void
  #lastId = OPENING
  #isClosed = false
  readonly opened: Promise<unknown>
  listener?: FeedListener

  constructor(database: HostDatabase, location: string) {
    try {
      this.#native = new native.HostThread(database, location, (events) => events.forEach(this.#dispatch))
    } catch (error) {
      throw revive(error)
    }
    this.#keepAlive = setInterval(() => {}, NEVER_MS)
    this.#stopped = new Promise((resolve) => (this.#markStopped = resolve))
    this.opened = new Promise((settle, reject) => this.#calls.set(OPENING, { settle, reject }))
  }

  get isClosed(): boolean {
    return this.#isClosed
  }

  /** `submit` may give the result itself, when the thread has no part in it. */
  call<T>(
    submit: (thread: HostThread, id: number) => T | null | void,
    read: (event: HostEvent) => T,
    onPage?: Call['onPage'],
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw closedError()
      const id = (this.#lastId = (this.#lastId % LAST_ID) + 1)
      try {
        const result = submit(this.#native, id)
        if (result != null) return resolve(result)
      } catch (error) {
        throw revive(error)
      }
      if (this.#calls.size === 0) this.#keepAlive.ref()
      this.#calls.set(id, { settle: (event) => resolve(read(event)), reject, onPage })
    })
  }

  unwatch(channel: string): void {
    this.#native.unwatch(channel)
  }

  close(): Promise<void> {
    this.#isClosed = true
    this.#keepAlive.ref()
    this.#native.close()
    return this.#stopped
  }

  readonly #dispatch = (event: HostEvent): void => {
    const { id, channel, frame, error } = event
    if (id !== undefined) this.#settle(id, event)
    else if (channel === undefined) this.#stop(error ? revive(error) : closedError())
    else if (frame) this.listener?.frame(channel, frame)
    else this.listener?.lost(channel)
  }

  #settle(id: number, event: HostEvent): void {
    const call = this.#calls.get(id)!
    try {
      if (event.page) call.onPage?.(event.page)
      else if (event.error) call.reject(revive(event.error))
      else call.settle(event)
    } catch (error) {
      call.reject(error as Error)
    }
    if (event.page) return
    this.#calls.delete(id)
    if (this.#calls.size === 0 && !this.#isClosed) this.#keepAlive.unref()
  }

  #stop(reason: Error): void {
    this.#isClosed = true
    clearInterval(this.#keepAlive)
    for (const call of this.#calls.values()) call.reject(reason)
    this.#calls.clear()
    this.#markStopped()
  }
}
