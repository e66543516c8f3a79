import type { BlobOutcome } from '../../binding.js'
import { awaitCore, reviveSnapshotError } from '../error.js'

interface Waiter {
  resolve: (outcome: BlobOutcome) => void
  reject: (error: unknown) => void
}

/** Runs one batch at a time. The calls that are added to the core meanwhile make up the next. */
export class Batches {
  readonly #runBatch: () => Promise<BlobOutcome[]>
  #waiters: Waiter[] = []
  #isRunning = false

  constructor(runBatch: () => Promise<BlobOutcome[]>) {
    this.#runBatch = runBatch
  }

  /** The outcome of the call that was added last. */
  outcome(): Promise<BlobOutcome> {
    if (!this.#isRunning) {
      this.#isRunning = true
      void Promise.resolve().then(() => this.#drain())
    }
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }))
  }

  async #drain(): Promise<void> {
    while (this.#waiters.length > 0) {
      const waiters = this.#waiters.splice(0)
      try {
        for (const [index, outcome] of (await awaitCore(this.#runBatch)).entries()) {
          if (outcome.error) waiters[index].reject(reviveSnapshotError(outcome.error))
          else waiters[index].resolve(outcome)
        }
      } catch (error) {
        for (const waiter of waiters) waiter.reject(error)
      }
    }
    this.#isRunning = false
  }
}
