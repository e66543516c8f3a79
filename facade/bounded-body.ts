const decoder = new TextDecoder()

/** A body's text, as `text()` gives it. Past `limit` bytes it stops reading and gives `undefined`. */
export async function readBoundedText(message: Request | Response, limit: number): Promise<string | undefined> {
  if (message.body === null) return ''
  const reader = (message.body as ReadableStream<Uint8Array>).getReader()
  const chunks: Uint8Array[] = []
  let size = 0
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.byteLength
    if (size > limit) {
      // Not awaited: cancelling one branch of a cloned body waits for the other.
      reader.cancel().catch(() => {})
      return undefined
    }
    chunks.push(next.value)
  }
  return decoder.decode(chunks.length === 1 ? chunks[0] : await new Blob(chunks as BlobPart[]).arrayBuffer())
}
