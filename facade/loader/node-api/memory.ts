// Reads and writes the core's memory. Pointers arrive as signed numbers, hence each `>>>`.

export interface CoreExports {
  memory: WebAssembly.Memory
  __indirect_function_table: WebAssembly.Table
  __stack_pointer: WebAssembly.Global
  napi_register_wasm_v1(env: number, exports: number): number
  reserve_bytes(size: number): number
  release_bytes(pointer: number, size: number): void
}

/** Up to this length a loop is quicker than a call to the runtime's encoder or decoder. */
const SHORT = 24
/** Fewer than the arguments that a call may have. */
const UNITS_AT_ONCE = 8192
const SCRATCH_BYTES = 1 << 16

const encoder = new TextEncoder()
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })
const scratch = new Uint8Array(SCRATCH_BYTES)

let core: CoreExports
let emptyStack: number
let bytes = new Uint8Array()
let units = new Uint16Array()
let words = new Uint32Array()
let doubles = new Float64Array()

export function attach(exports: CoreExports): void {
  core = exports
  emptyStack = core.__stack_pointer.value
}

/** Frames that an exception cuts through, such as the runtime's own stack overflow, never give their room back. */
export function resetStack(): void {
  core.__stack_pointer.value = emptyStack
}

/** Views of a memory become empty when it grows. */
function refreshViews(): void {
  if (bytes.length > 0) return
  const { buffer } = core.memory
  bytes = new Uint8Array(buffer)
  units = new Uint16Array(buffer)
  words = new Uint32Array(buffer)
  doubles = new Float64Array(buffer)
}

export const functionAt = (pointer: number): ((...args: number[]) => number) =>
  core.__indirect_function_table.get(pointer)

export function readWord(pointer: number): number {
  refreshViews()
  return words[pointer >>> 2]
}

/** A null pointer is a result that the caller does not want. */
export function writeWord(pointer: number, word: number): void {
  refreshViews()
  if (pointer) words[pointer >>> 2] = word
}

export function writeBoolean(pointer: number, value: boolean): void {
  refreshViews()
  bytes[pointer >>> 0] = value ? 1 : 0
}

export function writeDouble(pointer: number, value: number): void {
  refreshViews()
  doubles[pointer >>> 3] = value
}

/** A `length` of -1 means up to a NUL. */
export function readUtf8(pointer: number, length = -1): string {
  refreshViews()
  const start = pointer >>> 0
  const end = length === -1 ? bytes.indexOf(0, start) : start + length
  if (end - start <= SHORT) {
    let text = ''
    for (let at = start; at < end && bytes[at] < 0x80; at++) text += String.fromCharCode(bytes[at])
    if (text.length === end - start) return text
  }
  return decoder.decode(bytes.subarray(start, end))
}

const names = new Map<number, string>()

/** A property's name. Most are constants, and V8 finds a property far sooner by a string that it has seen. */
export function readName(pointer: number): string {
  refreshViews()
  const start = pointer >>> 0
  const known = names.get(start) ?? ''
  let matched = 0
  while (matched < known.length && bytes[start + matched] === known.charCodeAt(matched)) matched++
  if (matched === known.length && bytes[start + matched] === 0) return known
  const name = readUtf8(pointer)
  names.set(start, name)
  return name
}

let encoded: Uint8Array = scratch

/** Encodes `text` for the `writeEncoded` that follows, and gives its length in bytes. */
export function encodeUtf8(text: string): number {
  if (text.length * 3 > SCRATCH_BYTES) return (encoded = encoder.encode(text)).length
  encoded = scratch
  if (text.length <= SHORT) {
    let at = 0
    for (; at < text.length && text.charCodeAt(at) < 0x80; at++) scratch[at] = text.charCodeAt(at)
    if (at === text.length) return at
  }
  return encoder.encodeInto(text, scratch).written
}

export function writeEncoded(pointer: number, length: number): void {
  refreshViews()
  const start = pointer >>> 0
  if (length <= SHORT) for (let at = 0; at < length; at++) bytes[start + at] = encoded[at]
  else bytes.set(encoded.subarray(0, length), start)
  bytes[start + length] = 0
  encoded = scratch
}

/** Unit by unit, which keeps lone surrogates as a `TextDecoder` would not. */
export function readUtf16(pointer: number, length: number): string {
  refreshViews()
  let text = ''
  for (let start = pointer >>> 1, end = start + length; start < end; start += UNITS_AT_ONCE)
    text += Reflect.apply(String.fromCharCode, undefined, units.subarray(start, Math.min(start + UNITS_AT_ONCE, end)))
  return text
}

export function writeUtf16(pointer: number, text: string, length: number): void {
  refreshViews()
  const target = units
  const start = pointer >>> 1
  for (let at = 0; at < length; at++) target[start + at] = text.charCodeAt(at)
  target[start + length] = 0
}

const loans: { pointer: number; size: number }[] = []

/** Copies a view's bytes in, for the core to borrow until its call ends. */
export function lend(view: ArrayBufferView): number {
  const size = view.byteLength
  if (size === 0) return 0
  const pointer = core.reserve_bytes(size) >>> 0
  if (pointer === 0) throw new RangeError(`WebAssembly has no memory left for ${size} bytes`)
  loans.push({ pointer, size })
  refreshViews()
  bytes.set(new Uint8Array(view.buffer, view.byteOffset, size), pointer)
  return pointer
}

export function endLoans(): void {
  for (let loan = loans.pop(); loan; loan = loans.pop()) core.release_bytes(loan.pointer, loan.size)
}
