import { readBoundedBytes } from '../bounded-body.js'
import { native } from '../native.js'
import { isObject } from '../shapes.js'
import { limits } from './core.js'
import type { SidecarInteractionsConnection, SidecarInteractionsResult } from './sidecar-types.js'

export type Call = 'list' | 'respond' | 'state' | 'abort'

/** The body of a 2xx reply, which is `undefined` past the size limit, or else the call's result. */
export type Exchange<T> = { body: Uint8Array | undefined } | SidecarInteractionsResult<T>

const DEFAULT_TIMEOUT_MS = 5_000

/** A `fetchImpl` gets headers as a plain object, where their case shows. */
const HEADER_NAMES: Record<Call, { authorization: string; contentType: string }> = {
  list: { authorization: 'Authorization', contentType: 'Content-Type' },
  respond: { authorization: 'Authorization', contentType: 'Content-Type' },
  state: { authorization: 'authorization', contentType: 'content-type' },
  abort: { authorization: 'authorization', contentType: 'content-type' },
}

// Made on first use: the helpers must also import where there is none, as under Jest's jsdom.
let decoder: TextDecoder | undefined

export function parseBody(body: Uint8Array): unknown {
  return JSON.parse((decoder ??= new TextDecoder()).decode(body))
}

function requestInit(call: Call, connection: SidecarInteractionsConnection, payload: object | undefined): RequestInit {
  const headers: Record<string, string> = {}
  if (connection.authToken) headers[HEADER_NAMES[call].authorization] = `Bearer ${connection.authToken}`
  const signal = AbortSignal.timeout(connection.timeoutMs ?? DEFAULT_TIMEOUT_MS)
  if (!payload) return { method: 'GET', headers, signal }
  headers[HEADER_NAMES[call].contentType] = 'application/json'
  return { method: 'POST', headers, body: JSON.stringify(payload), signal }
}

function messageOf(error: unknown): string {
  const isError = error instanceof Error || Object.prototype.toString.call(error) === '[object Error]'
  return String(isError ? (error as Error).message : error)
}

/** Makes one call to the sidecar: a POST when there is a payload. */
export async function exchange<T>(
  call: Call,
  connection: SidecarInteractionsConnection,
  payload?: object,
): Promise<Exchange<T>> {
  const url = native.sidecarUrl(call, connection.runtimeUrl, `${connection.sessionId}`)
  if (url === null) return JSON.parse(native.sidecarInvalidSession())

  // Called with no receiver: a browser's or a Worker's own `fetch` refuses any other.
  const send = connection.fetchImpl ?? fetch
  let response: Response
  try {
    response = await send(url, requestInit(call, connection, payload))
  } catch (error) {
    return JSON.parse(native.sidecarUnreachable(call, messageOf(error), connection.authToken))
  }

  let body: Uint8Array | undefined
  try {
    body = await readBoundedBytes(response, limits().documentBytes)
  } catch {
    // The status still says whether the sidecar acted.
    body = new Uint8Array()
  }
  return response.ok ? { body } : JSON.parse(native.sidecarRefused(call, response.status, body, connection.authToken))
}

/** Replaces, in place, each array that no other array holds. */
function swapArrays(value: unknown, swap: (array: unknown[]) => unknown[]): unknown {
  if (Array.isArray(value)) return swap(value)
  if (isObject(value)) for (const key of Object.keys(value)) value[key] = swapArrays(value[key], swap)
  return value
}

/**
 * Has the core read a 2xx reply. It never looks inside an array, so each one stays in the heap, where the caller wants
 * it, and crosses as `[its number]`.
 */
export function readReply<T>(call: Call, body: Uint8Array | undefined): SidecarInteractionsResult<T> {
  const arrays: unknown[][] = []
  let outline: string | undefined
  try {
    outline = body && JSON.stringify(swapArrays(parseBody(body), (array) => [arrays.push(array) - 1]))
  } catch (error) {
    // Any other error is the stack's limit, which the core reports as it does the size limit.
    if ((error as Error).name === 'SyntaxError') outline = ''
  }
  const result: unknown = JSON.parse(native.sidecarSucceeded(call, outline))
  return swapArrays(result, ([number]) => arrays[number as number]) as SidecarInteractionsResult<T>
}
