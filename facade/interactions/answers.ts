import { native } from '../native.js'
import { isObject } from '../shapes.js'
import { remembered } from './core.js'
import type { InteractionData } from './request-types.js'

/** The value of one answered field. A selection is an array. */
export type InteractionAnswerValue = string | number | boolean | string[]

/** The values of an accepted answer, by field name. */
export type InteractionAnswers = Record<string, InteractionAnswerValue>

/** A copy of stored answers, or why they are not valid. */
export type ParseInteractionAnswersResult =
  | { succeeded: true; value: InteractionAnswers }
  | { succeeded: false; error: string }

/** What a client may do with an ask. */
export type InteractionClientOutcome = 'accepted' | 'declined'

/** The answer in a request's body, or why it is not valid. */
export type InteractionAnswerBodyValidation =
  | { ok: true; id: string; outcome: InteractionClientOutcome; data?: InteractionData }
  | { ok: false; error: string }

/** Describes a value to the core, so that the value itself need not cross. */
type Shape = 'undefined' | 'scalar' | 'non-finite' | 'strings' | 'record' | 'other'

function shapeOf(value: unknown): Shape {
  if (typeof value === 'string' || typeof value === 'boolean') return 'scalar'
  if (typeof value === 'number') return Number.isFinite(value) ? 'scalar' : 'non-finite'
  if (Array.isArray(value)) return value.every((item) => typeof item === 'string') ? 'strings' : 'other'
  if (isObject(value)) return 'record'
  return value === undefined ? 'undefined' : 'other'
}

const isSafeKey = remembered((key: string) => native.interactionKeyIsSafe(key))
const canBeSent = remembered((value: Shape) => native.interactionValueCanBeSent(value))
const canBeStored = remembered((value: Shape) => native.interactionValueCanBeStored(value))
const storedAnswersError = remembered((answers: Shape) => native.interactionStoredAnswersError(answers))

/** Whether a field name has only letters, digits, `_` and `-`, and cannot reach an object's prototype. */
export function isSafeInteractionFieldKey(key: string): boolean {
  return isSafeKey(String(key))
}

/** Checks a client's `{ id, outcome, data? }`. Other properties are the product's, and are left out. */
export function validateInteractionAnswerBody(body: Record<string, unknown>): InteractionAnswerBodyValidation {
  const { id, outcome, data } = body as { id: string; outcome: InteractionClientOutcome; data?: InteractionData }
  const error = native.interactionEnvelopeError(id, outcome, shapeOf(data))
  if (error !== null) return { ok: false, error }
  if (data === undefined) return { ok: true, id, outcome }

  const copy: InteractionData = {}
  for (const key of Object.keys(data)) {
    const value = data[key]
    const shape = shapeOf(value)
    if (!isSafeKey(key) || !canBeSent(shape)) return { ok: false, error: native.interactionFieldError(key, shape)! }
    copy[key] = value
  }
  return { ok: true, id, outcome, data: copy }
}

/** Checks answers that were read from storage, and copies them, arrays included. */
export function parseInteractionAnswers(value: unknown): ParseInteractionAnswersResult {
  const error = storedAnswersError(shapeOf(value))
  if (error !== null) return { succeeded: false, error }

  const stored = value as InteractionAnswers
  const copy: InteractionAnswers = {}
  for (const key of Object.keys(stored)) {
    const answer = stored[key]
    const shape = shapeOf(answer)
    if (!isSafeKey(key) || !canBeStored(shape)) {
      return { succeeded: false, error: native.interactionStoredFieldError(key, shape)! }
    }
    copy[key] = Array.isArray(answer) ? [...answer] : answer
  }
  return { succeeded: true, value: copy }
}
