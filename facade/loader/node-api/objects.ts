// Node-API for objects, arrays, errors and references.
import { functionAt, readName, readUtf8 } from './memory.js'
import { giveBoolean, giveWord } from './primitives.js'
import { attempt, ENV, enterCore, give, isExceptionPending, raise, Status, takeException, values } from './scope.js'

type Properties = Record<PropertyKey, unknown>
const objectAt = (handle: number): Properties => values[handle] as Properties

const withCode = (error: Error, code: unknown): Error => (code ? Object.assign(error, { code }) : error)

function throwValue(error: unknown): Status {
  raise(error)
  return Status.Ok
}

const thrower =
  (Class: ErrorConstructor) =>
  (_: number, code: number, message: number): Status =>
    throwValue(withCode(new Class(readUtf8(message)), code && readUtf8(code)))

const references = new Map<number, { value: unknown; count: number }>()
let lastReference = 0

/** The binding never reads or strengthens a weak reference, so one with a count of 0 holds nothing. */
function createReference(_: number, handle: number, count: number, result: number): Status {
  if (count > 0) references.set(++lastReference, { value: values[handle], count })
  return giveWord(result, count > 0 ? lastReference : -1)
}

const wrapped = new WeakMap<object, number>()
/** Workers have none before compatibility date 2025-05-05. The facade frees all that is large as each job ends. */
const finalizers =
  globalThis.FinalizationRegistry && new FinalizationRegistry((finalize: () => number) => enterCore(finalize))

export const objectImports: WebAssembly.ModuleImports = {
  napi_get_global: (_: number, result: number) => give(result, globalThis),
  napi_create_object: (_: number, result: number) => give(result, {}),
  napi_create_array_with_length: (_: number, length: number, result: number) =>
    give(result, Object.assign([], { length })),
  napi_coerce_to_object: (_: number, handle: number, result: number) => give(result, Object(values[handle])),

  napi_get_prototype: (_: number, object: number, result: number) =>
    attempt(result, () => Object.getPrototypeOf(values[object])),
  napi_get_property: (_: number, object: number, key: number, result: number) =>
    attempt(result, () => objectAt(object)[values[key] as PropertyKey]),
  napi_get_named_property: (_: number, object: number, name: number, result: number) =>
    attempt(result, () => objectAt(object)[readName(name)]),
  napi_get_element: (_: number, array: number, index: number, result: number) =>
    attempt(result, () => objectAt(array)[index]),
  napi_set_named_property: (_: number, object: number, name: number, value: number) =>
    attempt(0, () => (objectAt(object)[readName(name)] = values[value])),
  napi_set_element: (_: number, array: number, index: number, value: number) =>
    attempt(0, () => (objectAt(array)[index] = values[value])),
  napi_has_own_property: (_: number, object: number, key: number, result: number) =>
    attempt(0, () => giveBoolean(result, Object.hasOwn(objectAt(object), values[key] as PropertyKey))),
  napi_get_array_length(_: number, handle: number, result: number) {
    const array = values[handle]
    return Array.isArray(array) ? giveWord(result, array.length) : Status.ArrayExpected
  },

  napi_create_error: (_: number, code: number, message: number, result: number) =>
    give(result, withCode(new Error(values[message] as string), values[code])),
  napi_is_error: (_: number, handle: number, result: number) => giveBoolean(result, values[handle] instanceof Error),
  napi_throw: (_: number, error: number) => throwValue(values[error]),
  napi_throw_error: thrower(Error),
  napi_throw_type_error: thrower(TypeError),
  napi_is_exception_pending: (_: number, result: number) => giveBoolean(result, isExceptionPending()),
  napi_get_and_clear_last_exception: (_: number, result: number) => give(result, takeException()),

  napi_create_reference: createReference,
  napi_get_reference_value: (_: number, reference: number, result: number) =>
    references.has(reference) ? give(result, references.get(reference)!.value) : giveWord(result, 0),
  napi_reference_unref(_: number, reference: number, result: number) {
    const held = references.get(reference)
    if (held && --held.count === 0) references.delete(reference)
    return giveWord(result, held?.count ?? 0)
  },
  napi_delete_reference(_: number, reference: number) {
    references.delete(reference)
    return Status.Ok
  },

  napi_wrap(env: number, object: number, pointer: number, finalize: number, hint: number, result: number) {
    wrapped.set(objectAt(object), pointer)
    finalizers?.register(objectAt(object), () => functionAt(finalize)(ENV, pointer, hint))
    return createReference(env, object, 0, result)
  },
  napi_unwrap(_: number, object: number, result: number) {
    const pointer = wrapped.get(objectAt(object))
    return pointer === undefined ? Status.InvalidArg : giveWord(result, pointer)
  },
}
