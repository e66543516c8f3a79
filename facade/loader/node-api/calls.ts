// Node-API for functions and classes, in both directions.
import { functionAt, readName, readUtf8, readWord, writeWord } from './memory.js'
import { giveWord } from './primitives.js'
import { attempt, ENV, enterCore, give, handleOf, Status, values } from './scope.js'

type Callable = (this: unknown, ...args: unknown[]) => unknown

/** A call is a run of handles, and its `napi_callback_info` is the first of them. */
enum Call {
  This,
  Data,
  ArgumentCount,
  Arguments,
}

/** Offsets in a `napi_property_descriptor`. */
enum Property {
  Utf8Name = 0,
  Name = 4,
  Method = 8,
  Getter = 12,
  Setter = 16,
  Value = 20,
  Attributes = 24,
  Data = 28,
  Size = 32,
}

enum Attribute {
  Writable = 1,
  Enumerable = 2,
  Configurable = 4,
  AsIfAssigned = 7,
  Static = 1024,
}

function createFunction(pointer: number, data: number): Callable {
  const callback = functionAt(pointer)
  return function (...args) {
    return enterCore(() => {
      const call = handleOf(this)
      handleOf(data)
      handleOf(args.length)
      for (let index = 0; index < args.length; index++) handleOf(args[index])
      return callback(ENV, call)
    })
  }
}

function defineProperty(target: object, property: number): void {
  const utf8Name = readWord(property + Property.Utf8Name)
  const key = utf8Name ? readName(utf8Name) : (values[readWord(property + Property.Name)] as string)
  const attributes = readWord(property + Property.Attributes)
  const value = readWord(property + Property.Value)
  if (value && attributes === Attribute.AsIfAssigned && utf8Name) {
    // A field of a struct, so not `__proto__`. Assigning is several times quicker than defining.
    ;(target as Record<string, unknown>)[key] = values[value]
    return
  }

  const [method, get, set] = [Property.Method, Property.Getter, Property.Setter].map((offset) => {
    const pointer = readWord(property + offset)
    return pointer ? createFunction(pointer, readWord(property + Property.Data)) : undefined
  })
  Object.defineProperty(target, key, {
    enumerable: Boolean(attributes & Attribute.Enumerable),
    configurable: Boolean(attributes & Attribute.Configurable),
    ...(get || set
      ? { get, set }
      : { value: method ?? values[value], writable: Boolean(attributes & Attribute.Writable) }),
  })
}

const argumentsAt = (pointer: number, count: number): unknown[] =>
  Array.from({ length: count }, (_, index) => values[readWord(pointer + 4 * index)])

const unused = (): Status => Status.Ok

export const callImports: WebAssembly.ModuleImports = {
  napi_create_function: (_: number, _name: number, _length: number, callback: number, data: number, result: number) =>
    give(result, createFunction(callback, data)),

  napi_get_cb_info(_: number, call: number, count: number, args: number, receiver: number, data: number) {
    const given = values[call + Call.ArgumentCount] as number
    const wanted = args ? readWord(count) : 0
    for (let index = 0; index < wanted; index++)
      writeWord(args + 4 * index, index < given ? call + Call.Arguments + index : handleOf(undefined))
    writeWord(receiver, call + Call.This)
    writeWord(data, values[call + Call.Data] as number)
    return giveWord(count, given)
  },

  napi_call_function: (_: number, receiver: number, callee: number, count: number, args: number, result: number) =>
    attempt(result, () => Reflect.apply(values[callee] as Callable, values[receiver], argumentsAt(args, count))),
  napi_new_instance: (_: number, Class: number, count: number, args: number, result: number) =>
    attempt(result, () => Reflect.construct(values[Class] as Callable, argumentsAt(args, count))),

  napi_define_properties: (_: number, object: number, count: number, properties: number) =>
    attempt(0, () => {
      for (let index = 0; index < count; index++)
        defineProperty(values[object] as object, properties + index * Property.Size)
    }),

  napi_define_class(
    _: number,
    name: number,
    length: number,
    constructor: number,
    data: number,
    count: number,
    properties: number,
    result: number,
  ) {
    const Class = Object.defineProperty(createFunction(constructor, data), 'name', { value: readUtf8(name, length) })
    for (let property = properties; count-- > 0; property += Property.Size)
      defineProperty(readWord(property + Property.Attributes) & Attribute.Static ? Class : Class.prototype, property)
    return give(result, Class)
  },

  // napi-rs prepares for other threads and for the environment's end. There are neither.
  napi_create_threadsafe_function: unused,
  napi_unref_threadsafe_function: unused,
  napi_call_threadsafe_function: unused,
  napi_release_threadsafe_function: unused,
  napi_add_env_cleanup_hook: unused,
}
