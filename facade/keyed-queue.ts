/** Runs the jobs of one key one after another, and holds nothing for a key that is idle. */
export class KeyedQueue<Key> {
  readonly #tails = new Map<Key, Promise<unknown>>()

  /** `job` must reject and never throw, as an async function does. */
  run<T>(key: Key, job: () => Promise<T>): Promise<T> {
    const previous = this.#tails.get(key)
    let release!: () => void
    const tail = new Promise<void>((resolve) => {
      release = () => {
        if (this.#tails.get(key) === tail) this.#tails.delete(key)
        resolve()
      }
    })
    // Set before the job starts, since it may at once call back in with another.
    this.#tails.set(key, tail)
    const result = previous ? previous.then(job) : job()
    result.then(release, release)
    return result
  }
}
