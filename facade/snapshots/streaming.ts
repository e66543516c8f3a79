/** Where a blob store offers {@link StreamingBlobs}, so that a large blob need not fit in memory. */
export const STREAMING: unique symbol = Symbol.for('turnkeep.snapshots.streaming')

export interface StreamingBlobs {
  /** Stores `size` bytes. If `chunks` throws, even after its last chunk, nothing is stored. Each chunk is handed over. */
  put(key: string, size: number, chunks: AsyncIterable<Uint8Array>): Promise<void>
  /** `null` for a missing blob. Ending the iteration early ends the download. */
  get(key: string): Promise<AsyncIterable<Uint8Array> | null>
}
