/** Runs the jobs of one key one after another, and holds nothing for a key that is idle. */
export class KeyedQueue<Key> {
  readonly #tails = new Map<Key, Promise<unknown>>()

  run<T>(key: Key, job: () => Promise<T>): Promise<T> {
    const result = this.#tails.get(key)?.then(job) ?? job()
    const release = (): void => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key)
    }
    const tail = result.then(release, release)
    this.#tails.set(key, tail)
    return result
  }
}
