import { readBoundedBytes, readBoundedText, throughJson, throughText } from '../bounded-body.js'
import { callReviving } from '../errors.js'
import { native } from '../native.js'
import { isObject } from '../shapes.js'
import { limits } from './core.js'
import type { SidecarInteractionsConnection, SidecarInteractionsResult } from './sidecar-types.js'

export type Call = 'list' | 'respond' | 'state' | 'abort'

/** What shows to a `fetchImpl`, and so to an app's tests: the case of headers, and which method reads its reply. */
const ON_ASKS = { authorization: 'Authorization', contentType: 'Content-Type', readWhole: throughText }
const ON_SESSION = { authorization: 'authorization', contentType: 'content-type', readWhole: throughJson }
const MANNERS = { list: ON_ASKS, respond: ON_ASKS, state: ON_SESSION, abort: ON_SESSION }

function requestInit(call: Call, connection: SidecarInteractionsConnection, payload: object | undefined): RequestInit {
  const headers: Record<string, string> = {}
  if (connection.authToken) headers[MANNERS[call].authorization] = `Bearer ${connection.authToken}`
  const signal = AbortSignal.timeout(connection.timeoutMs ?? limits().defaultTimeoutMs)
  if (!payload) return { method: 'GET', headers, signal }
  headers[MANNERS[call].contentType] = 'application/json'
  return { method: 'POST', headers, body: JSON.stringify(payload), signal }
}

/** `undefined` past the size limit. A body that breaks off is empty: the status still says whether the sidecar acted. */
export function replyText(call: Call, response: Response): Promise<string | undefined> {
  return readBoundedText(response, limits().documentBytes, MANNERS[call].readWhole).catch(() => '')
}

/** Like `replyText`, for a list that goes to the core whole. */
export function replyBytes(response: Response): Promise<Uint8Array | undefined> {
  return readBoundedBytes(response, limits().documentBytes).catch(() => new Uint8Array())
}

/** Makes one call to the sidecar, a POST when there is a payload. Gives a 2xx reply unread, or else the call's result. */
export async function exchange<T>(
  call: Call,
  connection: SidecarInteractionsConnection,
  payload?: object,
): Promise<{ response: Response } | SidecarInteractionsResult<T>> {
  const url = callReviving(native.sidecarUrl, call, connection.runtimeUrl, `${connection.sessionId}`)
  if (url === null) return JSON.parse(native.sidecarInvalidSession())

  // Called with no receiver: a browser's or a Worker's own `fetch` refuses any other.
  const send = connection.fetchImpl ?? fetch
  let response: Response
  try {
    response = await send(url, requestInit(call, connection, payload))
  } catch (error) {
    const message = String(error instanceof Error ? error.message : error)
    return JSON.parse(native.sidecarUnreachable(call, message, connection.authToken))
  }

  if (response.ok) return { response }
  const body = await replyText(call, response)
  return JSON.parse(native.sidecarRefused(call, response.status, body, connection.authToken))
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
export function readReply<T>(call: Call, body: string | undefined): SidecarInteractionsResult<T> {
  const arrays: unknown[][] = []
  let outline: string | undefined
  try {
    outline = body && JSON.stringify(swapArrays(JSON.parse(body), (array) => [arrays.push(array) - 1]))
  } catch (error) {
    // Any other error is the stack's limit, which the core reports as it does the size limit.
    if ((error as Error).name === 'SyntaxError') outline = ''
  }
  const result: unknown = JSON.parse(native.sidecarSucceeded(call, outline))
  return swapArrays(result, ([number]) => arrays[number as number]) as SidecarInteractionsResult<T>
}
