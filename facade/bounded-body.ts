type Message = Request | Response

/** Reads a message that has no web stream: one with no body, node-fetch's, or a double in an app's tests. */
export type WholeReader = (message: Message) => Promise<string>

export const throughText: WholeReader = (message) => message.text()
export const throughJson: WholeReader = async (message) => JSON.stringify(await message.json())

const hasStream = (message: Message): boolean => typeof message.body?.getReader === 'function'

/** HTTP holds a body to its declared length, and in workerd one call reads it far sooner than its stream does. */
function isDeclaredWithin({ headers }: Message, limit: number): boolean {
  const length = headers?.get?.('Content-Length')
  return !!length && Number(length) <= limit && !headers.has('Content-Encoding')
}

// Made on first use: this must also import where there is none, as under Jest's jsdom.
let decoder: TextDecoder | undefined

/** Bytes as `text()` reads them. */
export function decodeBody(bytes: Uint8Array): string {
  return (decoder ??= new TextDecoder()).decode(bytes)
}

async function readStream(stream: ReadableStream<Uint8Array>, limit: number): Promise<Uint8Array | undefined> {
  const reader = stream.getReader()
  const chunks: Uint8Array[] = []
  let size = 0
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    if (next.value?.[Symbol.toStringTag] !== 'Uint8Array') throw new TypeError('The body is not a stream of bytes')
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
export async function readBoundedBytes(
  message: Message,
  limit: number,
  readWhole: WholeReader = throughText,
): Promise<Uint8Array | undefined> {
  if (hasStream(message)) return readStream(message.body!, limit)
  const bytes = new TextEncoder().encode(await readWhole(message))
  return bytes.length > limit ? undefined : bytes
}

/** A body's text, as `text()` gives it, or `undefined` past `limit` bytes. */
export async function readBoundedText(
  message: Message,
  limit: number,
  readWhole: WholeReader = throughText,
): Promise<string | undefined> {
  const isStreamed = hasStream(message)
  if (isStreamed && !isDeclaredWithin(message, limit)) {
    const bytes = await readStream(message.body!, limit)
    return bytes && decodeBody(bytes)
  }
  const text = await (isStreamed ? message.text() : readWhole(message))
  return text.length > limit ? undefined : text
}
