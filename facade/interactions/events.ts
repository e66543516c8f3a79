import { native } from '../native.js'
import { isObject } from '../shapes.js'
import { limits } from './core.js'
import type { InteractionRequestWire } from './request-types.js'

/** The event that raises an ask. Its data is `{ request }`. */
export const INTERACTION_EVENT = 'interaction' as const

/** The event that withdraws an ask. Its data is `{ id, reason? }`. */
export const INTERACTION_CANCEL_EVENT = 'interaction.cancel' as const

/** The event that says an ask was answered. Its data is `{ id, status }`. */
export const INTERACTION_RESOLVED_EVENT = 'interaction.resolved' as const

/** A request that meets the schema, or the first thing wrong with it. */
export type ParseInteractionResult =
  | { succeeded: true; value: InteractionRequestWire }
  | { succeeded: false; error: string }

/** Which ask was withdrawn, and why. */
export interface InteractionCancelData {
  id: string
  reason?: string
}

/**
 * `value` as JSON, unless `JSON.stringify` would drop or change a part of it. The walk also ends at the limits, so a
 * cycle or a graph of shared objects is never written out.
 */
function exactJson(value: unknown): string | undefined {
  const { depth: maxDepth, documentBytes } = limits()
  let room = documentBytes

  function isJson(item: unknown, depth: number): boolean {
    room -= typeof item === 'string' ? item.length + 2 : 2
    if (room < 0) return false
    if (typeof item !== 'object') return typeof item === 'string' || typeof item === 'boolean' || Number.isFinite(item)
    if (item === null) return true
    if (depth === maxDepth || typeof (item as { toJSON?: unknown }).toJSON === 'function') return false
    if (Array.isArray(item)) {
      for (const child of item) if (!isJson(child, depth + 1)) return false
      return true
    }
    if (Object.prototype.toString.call(item) !== '[object Object]') return false
    for (const key of Object.keys(item)) {
      room -= key.length
      if (!isJson((item as Record<string, unknown>)[key], depth + 1)) return false
    }
    return true
  }

  return isJson(value, 0) ? JSON.stringify(value) : undefined
}

/** Checks the data of an `interaction` event against the request schema and the request's digest, and copies it. */
export function parseInteractionRequest(data: Record<string, unknown> | undefined): ParseInteractionResult {
  const request = data?.request
  if (!isObject(request)) {
    return { succeeded: false, error: native.interactionRequestMissing() }
  }
  const result = JSON.parse(native.interactionRequestParse(exactJson(request))) as ParseInteractionResult
  if (!result.succeeded) return result

  // What JSON cannot carry back: the identity of a tool's input, and a record with no prototype.
  const { subject, default: resolution } = result.value
  if (subject && 'input' in subject) subject.input = (request.subject as typeof subject).input
  if (resolution?.data) Object.setPrototypeOf(resolution.data, null)
  return result
}

/** Reads the data of an `interaction.cancel` event. */
export function parseInteractionCancel(
  data: Record<string, unknown> | undefined,
): { succeeded: true; value: InteractionCancelData } | { succeeded: false; error: string } {
  const id = data?.id as string
  const error = native.interactionCancelError(id)
  if (error !== null) return { succeeded: false, error }
  const reason = data?.reason
  return { succeeded: true, value: typeof reason === 'string' && reason ? { id, reason } : { id } }
}
