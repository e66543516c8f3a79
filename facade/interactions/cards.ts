import { callReviving } from '../errors.js'
import { native } from '../native.js'
import type { InteractionAnswers } from './answers.js'
import { collate, remembered } from './core.js'
import type { ChatInteractionField, ChatSelectField, InteractionData, InteractionRequestWire } from './request-types.js'

/** Where an ask stands. Every status but `pending` is final. */
export type ChatInteractionStatus = 'pending' | 'answered' | 'declined' | 'cancelled' | 'expired'

/** An ask as a chat shows it: one card. */
export interface ChatInteraction {
  id: string
  kind: string
  title: string
  body?: string
  fields: ChatInteractionField[]
  status: ChatInteractionStatus
  /** What the user chose, once accepted. */
  answers?: InteractionAnswers
  /** Why the agent withdrew the ask. */
  cancelReason?: string
}

/** The field of an ask that receives text typed into the composer. */
export interface ComposerAnswerDelivery {
  interactionId: string
  field: ChatInteractionField
}

const isRenderable = remembered((kind: string) => native.interactionKindIsRenderable(kind))
const isTerminal = remembered((status: string) => native.interactionStatusIsTerminal(status))
const statusAfterCancel = remembered((reason?: string) => native.interactionStatusAfterCancel(reason))
const takesText = remembered((type: string) => native.interactionFieldAcceptsFreeText(type, false))
const takesCustomText = remembered((type: string) => native.interactionFieldAcceptsFreeText(type, true))
const isAnsweredByList = remembered((type: string) => native.interactionFieldIsAnsweredByList(type))

let questionKind: string | undefined

function isQuestion(kind: string): boolean {
  return kind === (questionKind ??= native.interactionQuestionKind())
}

/** Whether a chat usually has a card for this kind: `question` and `plan`. */
export function isRenderableInteractionKind(kind: string): boolean {
  return isRenderable(kind)
}

/** Whether an ask has stopped waiting. */
export function isTerminalInteractionStatus(status: ChatInteractionStatus): boolean {
  return isTerminal(status)
}

/** Whether a card may take a new status. Only a pending one may, so a replayed event never reopens a card. */
export function canTransitionInteractionStatus(from: ChatInteractionStatus, to: ChatInteractionStatus): boolean {
  return native.interactionStatusCanChange(from, to)
}

/** The status of an ask that was withdrawn: `expired` for `timeout`, and otherwise `cancelled`. */
export function cancelStatusFor(reason: string | undefined): ChatInteractionStatus {
  return statusAfterCancel(reason) as ChatInteractionStatus
}

/** The pending card for a request. It shares the request's `fields`. */
export function interactionFromWireRequest(request: InteractionRequestWire): ChatInteraction {
  const { id, kind, title, body } = request
  const { fields } = request.answerSpec
  return body ? { id, kind, title, body, fields, status: 'pending' } : { id, kind, title, fields, status: 'pending' }
}

/** A string that is equal for two questions with the same title, body and fields. `null` for any other kind. */
export function questionInteractionContentSignature(interaction: ChatInteraction): string | null {
  if (!isQuestion(interaction.kind)) return null
  const { title, body, fields } = interaction
  return callReviving(native.interactionSignature, JSON.stringify({ title, body, fields }), collate)
}

/** Leaves out each question that repeats an earlier one. Other kinds all stay. */
export function dedupeQuestionInteractionsByContent(interactions: ChatInteraction[]): ChatInteraction[] {
  const questions: number[] = []
  interactions.forEach((card, position) => isQuestion(card.kind) && questions.push(position))
  if (questions.length < 2) return interactions.slice()
  const titles = JSON.stringify(questions.map((position) => interactions[position].title))

  const seen = new Set<string | null>()
  const repeats = new Set<number>()
  for (const rank of JSON.parse(callReviving(native.interactionRepeatedTitles, titles)) as number[]) {
    const signature = questionInteractionContentSignature(interactions[questions[rank]])
    if (seen.has(signature)) repeats.add(questions[rank])
    else seen.add(signature)
  }
  return interactions.filter((_, position) => !repeats.has(position))
}

/** Whether any text answers this field: a `text` field, or a `select` with `allowCustom`. */
export function fieldAcceptsFreeText(field: ChatInteractionField): boolean {
  return (field as ChatSelectField).allowCustom === true ? takesCustomText(field.type) : takesText(field.type)
}

function composerField(fields: ChatInteractionField[]): ChatInteractionField | undefined {
  for (const field of fields) if (fieldAcceptsFreeText(field)) return field
  return fields[0]
}

/**
 * Where composer text goes: for each question, its first field that accepts free text, or else its first field.
 * Other kinds get none, so that typing never approves a plan.
 */
export function composerAnswerDeliveries(pending: ChatInteraction[]): ComposerAnswerDelivery[] {
  const deliveries: ComposerAnswerDelivery[] = []
  for (const card of pending) {
    const field = isQuestion(card.kind) && composerField(card.fields)
    if (field) deliveries.push({ interactionId: card.id, field })
  }
  return deliveries
}

/** The `data` that answers a field with composer text. */
export function composerAnswerData(field: ChatInteractionField, text: string): InteractionData {
  return { [field.name]: isAnsweredByList(field.type) ? [text] : text }
}
