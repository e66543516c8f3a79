type Message = Request | Response

/** Not when there is no body, or it comes from a `fetchImpl` such as node-fetch. */
const hasStream = (message: Message): boolean => typeof message.body?.getReader === 'function'

/**
 * Whether the body may be read in one call, which in workerd is far quicker than through its stream. HTTP holds a body
 * to its declared length.
 */
function isReadWhole(message: Message, limit: number): boolean {
  const length = message.headers.get('Content-Length')
  if (length && Number(length) <= limit && !message.headers.has('Content-Encoding')) return true
  return !hasStream(message)
}

async function readStream(stream: ReadableStream<Uint8Array>, limit: number): Promise<Uint8Array | undefined> {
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

/** A body's bytes. Past `limit` it stops reading and gives `undefined`. */
export async function readBoundedBytes(message: Message, limit: number): Promise<Uint8Array | undefined> {
  if (hasStream(message)) return readStream(message.body!, limit)
  const bytes = new TextEncoder().encode(await message.text())
  return bytes.length > limit ? undefined : bytes
}

/** A body's text, as `text()` gives it, or `undefined` past `limit` bytes. */
export async function readBoundedText(message: Message, limit: number): Promise<string | undefined> {
  if (isReadWhole(message, limit)) {
    const text = await message.text()
    return text.length > limit ? undefined : text
  }
  const bytes = await readStream(message.body!, limit)
  return bytes && new TextDecoder().decode(bytes)
}
