import { native } from '../native.js'

/** How long a job may keep the JavaScript thread. */
const TURN_MS = 4
/** WebAssembly rests on a timer, which is slower to come back. */
const TIMER_TURN_MS = 10

/** Lets the event loop turn during a long job, even one whose every promise is already settled. */
export class Pacer {
  #deadline = performance.now() + TURN_MS
  #resting: Promise<void> | undefined

  /** Whether the job has had its turn, and should await {@link rest}. */
  get isDue(): boolean {
    return performance.now() > this.#deadline
  }

  rest(): Promise<void> {
    return (this.#resting ??= this.#rest())
  }

  async #rest(): Promise<void> {
    const turn = native.nextLoopTurn()
    await (turn ?? new Promise((resolve) => setTimeout(resolve)))
    this.#resting = undefined
    this.#deadline = performance.now() + (turn ? TURN_MS : TIMER_TURN_MS)
  }
}
