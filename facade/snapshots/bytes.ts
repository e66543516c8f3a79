const typeTag = (value: unknown): unknown => (value as { [Symbol.toStringTag]?: unknown })?.[Symbol.toStringTag]

/** Gives `value` back if it is a `Uint8Array` or a `Buffer` of any realm, and otherwise throws a `TypeError`. */
export function checkBytes(value: unknown, message: string): Uint8Array {
  if (ArrayBuffer.isView(value) && typeTag(value) === 'Uint8Array') return value as Uint8Array
  throw new TypeError(message)
}

/** A plain `Uint8Array` over the memory of a buffer or a view of any realm. A detached one is a `TypeError`. */
export function viewBytes(value: unknown, message: string): Uint8Array {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
  const tag = typeTag(value)
  if (tag === 'ArrayBuffer' || tag === 'SharedArrayBuffer') return new Uint8Array(value as ArrayBuffer)
  throw new TypeError(message)
}
