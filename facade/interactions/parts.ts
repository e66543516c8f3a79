import { native } from '../native.js'
import { type InteractionAnswers, parseInteractionAnswers } from './answers.js'
import type { ChatInteraction, ChatInteractionStatus } from './cards.js'
import { remembered } from './core.js'
import type { ChatInteractionField, InteractionRequestWire } from './request-types.js'

/** An ask as a message's `parts` hold it, stored or streamed. */
export type InteractionPersistedPart = {
  type: 'interaction'
  id: string
  kind: string
  title: string
  body?: string
  answerSpec: { fields: ChatInteractionField[] }
  status: ChatInteractionStatus
  answers?: InteractionAnswers
  cancelReason?: string
}

/** What a notice is about. */
export type NoticeKind = 'warning' | 'auto-declined'

/** A one-line remark in a transcript. */
export type NoticePersistedPart = { type: 'notice'; id: string; noticeKind: NoticeKind; text: string }

const keyPrefix = remembered((type: 'interaction' | 'notice') => native.interactionPartKeyPrefix(type))

/** The key of an ask's part among a message's parts. */
export function interactionPartKey(id: string): string {
  return `${keyPrefix('interaction')}${id}`
}

/** The key of a notice among a message's parts. */
export function noticePartKey(id: string): string {
  return `${keyPrefix('notice')}${id}`
}

/** Builds a notice. */
export function noticePart(noticeKind: NoticeKind, id: string, text: string): NoticePersistedPart {
  return { type: 'notice', id, noticeKind, text }
}

function copyOfAnswers(answers: InteractionAnswers): InteractionAnswers {
  const parsed = parseInteractionAnswers(answers)
  if (parsed.succeeded) return parsed.value
  throw new TypeError(parsed.error)
}

function isInteractionPart(part: Record<string, unknown>): boolean {
  return String(part.type) === 'interaction'
}

/** The part that records a request and its status. Throws a `TypeError` for answers that are not valid. */
export function interactionToPersistedPart(
  request: InteractionRequestWire,
  status: ChatInteractionStatus,
  cancelReason?: string,
  answers?: InteractionAnswers,
): InteractionPersistedPart {
  const copied = answers === undefined ? undefined : copyOfAnswers(answers)
  const { id, kind, title, body } = request
  const part = { type: 'interaction', id, kind, title } as InteractionPersistedPart
  if (body) part.body = body
  part.answerSpec = { fields: request.answerSpec.fields }
  part.status = status
  if (copied) part.answers = copied
  if (cancelReason) part.cancelReason = cancelReason
  return part
}

/**
 * A new array in which each ask that has an entry in `answersByInteractionId` carries a copy of it. Changes neither
 * argument. Throws a `TypeError` for answers that are not valid.
 */
export function stampInteractionAnswers(
  parts: Array<Record<string, unknown>>,
  answersByInteractionId: Readonly<Record<string, InteractionAnswers>>,
): Array<Record<string, unknown>> {
  return parts.map((part) => {
    const id = isInteractionPart(part) && part.id
    const answers =
      typeof id === 'string' && Object.hasOwn(answersByInteractionId, id) ? answersByInteractionId[id] : undefined
    return answers === undefined ? part : { ...part, answers: copyOfAnswers(answers) }
  })
}

/** The card that a part records. `null` for a part of another type, and for a damaged one. */
export function persistedPartToInteraction(part: Record<string, unknown>): ChatInteraction | null {
  if (!isInteractionPart(part)) return null
  const { id, kind, title, body, answerSpec, status, answers, cancelReason } = part as InteractionPersistedPart
  const fields = answerSpec?.fields
  const parsed = answers === undefined ? undefined : parseInteractionAnswers(answers)
  if (parsed?.succeeded === false || !native.interactionPartIsComplete(id, kind, status, Array.isArray(fields)))
    return null

  const card = { id, kind, title: typeof title === 'string' ? title : '' } as ChatInteraction
  if (typeof body === 'string' && body) card.body = body
  card.fields = fields
  card.status = status
  if (parsed) card.answers = parsed.value
  if (typeof cancelReason === 'string' && cancelReason) card.cancelReason = cancelReason
  return card
}
