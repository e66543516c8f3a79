// Node-API for booleans, numbers, strings and bytes. Each function's first parameter is the environment.
import * as memory from './memory.js'
import { attempt, give, Status, values } from './scope.js'

/** In the order of `napi_valuetype`. */
const TYPES = ['undefined', 'null', 'boolean', 'number', 'string', 'symbol', 'object', 'function', 'external', 'bigint']
/** In the order of `napi_typedarray_type`. */
const ARRAYS = ['Int8', 'Uint8', 'Uint8Clamped', 'Int16', 'Uint16', 'Int32', 'Uint32', 'Float32', 'Float64'].map(
  (element) => `${element}Array`,
)

export function giveWord(result: number, word: number): Status {
  memory.writeWord(result, word)
  return Status.Ok
}

export function giveBoolean(result: number, value: boolean): Status {
  memory.writeBoolean(result, value)
  return Status.Ok
}

function getInteger(_: number, handle: number, result: number): Status {
  const value = values[handle]
  return typeof value === 'number' ? giveWord(result, value) : Status.NumberExpected
}

export const primitiveImports: WebAssembly.ModuleImports = {
  napi_get_undefined: (_: number, result: number) => give(result, undefined),
  napi_get_null: (_: number, result: number) => give(result, null),
  napi_get_boolean: (_: number, value: number, result: number) => give(result, value !== 0),
  napi_create_int32: (_: number, value: number, result: number) => give(result, value),
  napi_create_uint32: (_: number, value: number, result: number) => give(result, value >>> 0),
  napi_create_double: (_: number, value: number, result: number) => give(result, value),
  napi_create_string_utf8: (_: number, text: number, length: number, result: number) =>
    give(result, memory.readUtf8(text, length)),
  napi_create_string_utf16: (_: number, text: number, length: number, result: number) =>
    give(result, memory.readUtf16(text, length)),

  napi_typeof: (_: number, handle: number, result: number) =>
    giveWord(result, TYPES.indexOf(values[handle] === null ? 'null' : typeof values[handle])),
  napi_strict_equals: (_: number, left: number, right: number, result: number) =>
    giveBoolean(result, values[left] === values[right]),
  napi_coerce_to_bool: (_: number, handle: number, result: number) => give(result, Boolean(values[handle])),
  napi_coerce_to_string: (_: number, handle: number, result: number) => attempt(result, () => `${values[handle]}`),

  napi_get_value_int32: getInteger,
  napi_get_value_uint32: getInteger,

  napi_get_value_bool(_: number, handle: number, result: number) {
    const value = values[handle]
    return typeof value === 'boolean' ? giveBoolean(result, value) : Status.BooleanExpected
  },

  napi_get_value_double(_: number, handle: number, result: number) {
    const value = values[handle]
    if (typeof value !== 'number') return Status.NumberExpected
    memory.writeDouble(result, value)
    return Status.Ok
  },

  napi_get_value_string_utf16(_: number, handle: number, buffer: number, capacity: number, result: number) {
    const text = values[handle]
    if (typeof text !== 'string') return Status.StringExpected
    if (!buffer) return giveWord(result, text.length)
    const length = Math.min(text.length, capacity - 1)
    memory.writeUtf16(buffer, text, length)
    return giveWord(result, length)
  },

  // napi-rs asks for a string's length, and then at once for just that many bytes and a NUL.
  napi_get_value_string_utf8(_: number, handle: number, buffer: number, capacity: number, result: number) {
    const text = values[handle]
    if (typeof text !== 'string') return Status.StringExpected
    if (!buffer) return giveWord(result, memory.encodeUtf8(text))
    memory.writeEncoded(buffer, capacity - 1)
    return giveWord(result, capacity - 1)
  },

  napi_get_typedarray_info(
    _: number,
    handle: number,
    type: number,
    length: number,
    data: number,
    arrayBuffer: number,
    byteOffset: number,
  ) {
    const view = values[handle] as Uint8Array
    const kind = ArrayBuffer.isView(view) ? ARRAYS.indexOf(view[Symbol.toStringTag]) : -1
    if (kind === -1) return Status.InvalidArg
    memory.writeWord(type, kind)
    memory.writeWord(length, view.length)
    memory.writeWord(byteOffset, view.byteOffset)
    return attempt(arrayBuffer, () => {
      if (data) memory.writeWord(data, memory.lend(view))
      return view.buffer
    })
  },
}
