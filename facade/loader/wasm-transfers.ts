import type { Context } from '@emnapi/runtime'

const OK = 0
const INVALID_ARG = 1
const STRING_EXPECTED = 3
const AUTO_LENGTH = -1
/** In the order of `napi_typedarray_type`. */
const ARRAY_TYPES = ['Int8', 'Uint8', 'Uint8Clamped', 'Int16', 'Uint16', 'Int32', 'Uint32', 'Float32', 'Float64'].map(
  (element) => `${element}Array`,
)
/** Below the number of arguments that a call may have. */
const UNITS_AT_ONCE = 8192

interface CoreExports {
  memory: WebAssembly.Memory
  malloc(size: number): number
  free(pointer: number): void
}

/**
 * The Node-API functions that move strings and bytes, in place of emnapi's. Those replace lone surrogates, drop a
 * leading U+FEFF, and keep a copy of each whole ArrayBuffer until a garbage collection that a Worker may never run.
 */
export class WasmTransfers {
  readonly #context: Context
  readonly #encoder = new TextEncoder()
  readonly #decoder = new TextDecoder('utf-8', { ignoreBOM: true })
  #core!: CoreExports
  #bytes = new Uint8Array()
  #units = new Uint16Array()
  #words = new Uint32Array()
  #encoded: { text: string; bytes: Uint8Array } | undefined
  #copies: number[] = []

  constructor(context: Context) {
    this.#context = context
  }

  attach(exports: WebAssembly.Exports): void {
    this.#core = exports as unknown as CoreExports
  }

  /** Views of a memory become empty when it grows. */
  #refreshViews(): void {
    if (this.#bytes.length > 0) return
    const { buffer } = this.#core.memory
    this.#bytes = new Uint8Array(buffer)
    this.#units = new Uint16Array(buffer)
    this.#words = new Uint32Array(buffer)
  }

  #valueOf(handle: number): unknown {
    this.#refreshViews()
    return this.#context.handleStore.get(handle)?.value
  }

  #answer(pointer: number, word: number): number {
    if (pointer) this.#words[pointer >>> 2] = word
    return OK
  }

  /** The core only borrows bytes during a call, so their copy can go once the running job ends. */
  #copyIn(view: ArrayBufferView): number {
    if (view.byteLength === 0) return 0
    const pointer = this.#core.malloc(view.byteLength) >>> 0
    if (pointer === 0) throw new RangeError(`WebAssembly has no memory left for ${view.byteLength} bytes`)
    if (this.#copies.push(pointer) === 1)
      void Promise.resolve().then(() => this.#copies.splice(0).forEach((copy) => this.#core.free(copy)))
    this.#refreshViews()
    this.#bytes.set(new Uint8Array(view.buffer, view.byteOffset, view.byteLength), pointer)
    return pointer
  }

  readonly imports: WebAssembly.ModuleImports = {
    napi_get_value_string_utf16: (_env: number, handle: number, buffer: number, capacity: number, result: number) => {
      const text = this.#valueOf(handle)
      if (typeof text !== 'string') return STRING_EXPECTED
      if (!buffer) return this.#answer(result, text.length)
      const length = Math.min(text.length, capacity - 1)
      const units = this.#units
      const start = buffer >>> 1
      for (let index = 0; index < length; index++) units[start + index] = text.charCodeAt(index)
      units[start + length] = 0
      return this.#answer(result, length)
    },

    // Called twice for each string: for its length, and then for its bytes.
    napi_get_value_string_utf8: (_env: number, handle: number, buffer: number, capacity: number, result: number) => {
      const text = this.#valueOf(handle)
      if (typeof text !== 'string') return STRING_EXPECTED
      const bytes = this.#encoded?.text === text ? this.#encoded.bytes : this.#encoder.encode(text)
      this.#encoded = buffer ? undefined : { text, bytes }
      if (!buffer) return this.#answer(result, bytes.length)
      if (bytes.length >= capacity) return INVALID_ARG
      this.#bytes.set(bytes, buffer >>> 0)
      this.#bytes[(buffer >>> 0) + bytes.length] = 0
      return this.#answer(result, bytes.length)
    },

    napi_create_string_utf16: (_env: number, buffer: number, length: number, result: number) => {
      this.#refreshViews()
      let text = ''
      for (let start = buffer >>> 1, end = start + length; start < end; start += UNITS_AT_ONCE) {
        const units = this.#units.subarray(start, Math.min(start + UNITS_AT_ONCE, end))
        text += Reflect.apply(String.fromCharCode, undefined, units)
      }
      return this.#answer(result, this.#context.addToCurrentScope(text).id)
    },

    napi_create_string_utf8: (_env: number, buffer: number, length: number, result: number) => {
      this.#refreshViews()
      const start = buffer >>> 0
      const end = length === AUTO_LENGTH ? this.#bytes.indexOf(0, start) : start + length
      const text = this.#decoder.decode(this.#bytes.subarray(start, end))
      return this.#answer(result, this.#context.addToCurrentScope(text).id)
    },

    napi_get_typedarray_info: (
      _env: number,
      handle: number,
      type: number,
      length: number,
      data: number,
      arrayBuffer: number,
      byteOffset: number,
    ) => {
      const view = this.#valueOf(handle) as Uint8Array
      const kind = ArrayBuffer.isView(view) ? ARRAY_TYPES.indexOf(view[Symbol.toStringTag]) : -1
      if (kind === -1) return INVALID_ARG
      if (data) this.#answer(data, this.#copyIn(view))
      if (arrayBuffer) this.#answer(arrayBuffer, this.#context.addToCurrentScope(view.buffer).id)
      this.#answer(byteOffset, view.byteOffset)
      this.#answer(length, view.length)
      return this.#answer(type, kind)
    },
  }
}
