/** A body's bytes. Past `limit` it stops reading and gives `undefined`. */
export async function readBoundedBytes(message: Request | Response, limit: number): Promise<Uint8Array | undefined> {
  const stream = message.body as ReadableStream<Uint8Array> | null
  // No body, or that of a `fetchImpl` such as node-fetch, which is no web stream.
  if (typeof stream?.getReader !== 'function') {
    const whole = new TextEncoder().encode(await message.text())
    return whole.length > limit ? undefined : whole
  }

  const reader = stream.getReader()
  const chunks: Uint8Array[] = []
  let size = 0
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    if (!ArrayBuffer.isView(next.value)) throw new TypeError('The body is a stream of something other than bytes')
    size += next.value.byteLength
    if (size > limit) {
      // Not awaited: cancelling one branch of a cloned body waits for the other.
      reader.cancel().catch(() => {})
      return undefined
    }
    chunks.push(next.value)
  }
  if (chunks.length === 1) return chunks[0]

  const joined = new Uint8Array(size)
  let offset = 0
  for (const chunk of chunks) {
    joined.set(chunk, offset)
    offset += chunk.byteLength
  }
  return joined
}

/** A body's text, as `text()` gives it, or `undefined` past `limit` bytes. */
export async function readBoundedText(message: Request | Response, limit: number): Promise<string | undefined> {
  const bytes = await readBoundedBytes(message, limit)
  return bytes && new TextDecoder().decode(bytes)
}
