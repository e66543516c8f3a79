import { native } from './native.js'

/** Node-API's own refusals of an argument are `InvalidArg`, `StringExpected` and the like. */
const WRONG_TYPE = /^(ERR_INVALID_ARG_TYPE|InvalidArg|[A-Za-z]+Expected)$/

/**
 * Rebuilds an error from the Rust core in the caller's realm, with the class that its `code` asks for.
 * Never pass it an error from the user's code, which must reach the caller as it is.
 */
export function revive(error: unknown): Error {
  const { code, message, name } = error as { code?: string; message: string; name: string }
  if (name === 'TypeError' || WRONG_TYPE.test(code ?? '')) return new TypeError(message)
  if (code === 'ERR_OUT_OF_RANGE') return new RangeError(message)
  return Object.assign(new Error(message), { code })
}

/** Calls a function of the core and revives what it throws. The arguments are read first, so their errors pass. */
export function callReviving<Args extends unknown[], T>(call: (...args: Args) => T, ...args: Args): T {
  try {
    return call(...args)
  } catch (error) {
    throw revive(error)
  }
}

/** Throws unless the core is the native addon. WebAssembly has no disk, database or threads. */
export function requireNative(feature: string): void {
  const refusal = native.refuseWithoutDisk(feature)
  if (refusal !== null) throw new Error(refusal)
}
