// The JavaScript values that the core holds during a call, and the exception that it has yet to see.
import { endLoans, resetStack, writeWord } from './memory.js'

/** `napi_status`. */
export enum Status {
  Ok = 0,
  InvalidArg = 1,
  StringExpected = 3,
  NumberExpected = 6,
  BooleanExpected = 7,
  ArrayExpected = 8,
  PendingException = 10,
}

/** Any pointer that is not null will do, as there is one environment. */
export const ENV = 1

/** A handle is an index in here. The first is the null pointer. */
export const values: unknown[] = [undefined]
let nextHandle = 1
let wasCutShort = false
let exception: { error: unknown } | undefined

export function handleOf(value: unknown): number {
  values[nextHandle] = value
  return nextHandle++
}

/** Hands the core a value. */
export function give(result: number, value: unknown): Status {
  writeWord(result, handleOf(value))
  return Status.Ok
}

export const isExceptionPending = (): boolean => exception !== undefined

export function raise(error: unknown): Status {
  exception ??= { error }
  return Status.PendingException
}

export function takeException(): unknown {
  const taken = exception
  exception = undefined
  return taken?.error
}

/** Hands the core the result of something that may run the user's code, and so may throw. */
export function attempt(result: number, work: () => unknown): Status {
  if (exception) return Status.PendingException
  try {
    return give(result, work())
  } catch (error) {
    return raise(error)
  }
}

/** Runs a call into the core, which gives a handle or null. Its handles and borrowed bytes end with it. */
export function enterCore(call: () => number): unknown {
  const first = nextHandle
  if (wasCutShort && first === 1) {
    resetStack()
    wasCutShort = false
  }
  try {
    const result = values[call()]
    if (exception) throw exception.error
    return result
  } catch (error) {
    // Put right on the next call: after a stack overflow there may be no room here to call anything.
    wasCutShort = true
    throw error
  } finally {
    exception = undefined
    while (nextHandle > first) values[--nextHandle] = undefined
    if (first === 1) endLoans()
  }
}
