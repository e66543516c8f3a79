/** A one-use reference that stands in for a secret's value in an answer. */
export type InteractionSecretReference = { kind: 'secret_handle'; handleId: string; oneUse: true }

/** An answer's values, by field name. */
export type InteractionData = Record<string, string | number | boolean | string[] | InteractionSecretReference>

/** How an ask ended. */
export type InteractionOutcome = 'accepted' | 'declined' | 'cancelled'

type FieldBase = {
  /** The key of this field's value in an answer. */
  name: string
  label: string
  required?: boolean | undefined
}

/** A field that is answered with one or more of its options. */
export type ChatSelectField = FieldBase & {
  type: 'select'
  options: { value: string; label: string; description?: string | undefined }[]
  multi?: boolean | undefined
  /** Whether the user may write a value that is not among the options. */
  allowCustom?: boolean | undefined
  default?: string[] | undefined
}

/** A field that the user types into. A `secret` is to be masked. */
export type ChatFreeTextField =
  | (FieldBase & {
      type: 'text'
      multiline?: boolean | undefined
      placeholder?: string | undefined
      maxLength?: number | undefined
      default?: string | undefined
    })
  | (FieldBase & { type: 'secret'; placeholder?: string | undefined; maxLength?: number | undefined })

/** One input of an ask's form. */
export type ChatInteractionField =
  | ChatFreeTextField
  | ChatSelectField
  | (FieldBase & { type: 'number'; min?: number | undefined; max?: number | undefined; default?: number | undefined })
  | (FieldBase & { type: 'boolean'; default?: boolean | undefined })

/** An ask, as the agent raises it. The turn waits until it is answered, withdrawn or timed out. */
export interface InteractionRequest {
  id: string
  /** `question`, `plan`, `permission`, or a provider's own. */
  kind: string
  title: string
  body?: string
  /** What the ask is about, for a preview. */
  subject?:
    | { type: 'tool'; toolName: string; input?: unknown }
    | { type: 'command'; command: string }
    | { type: 'file'; path: string; preview?: string | undefined }
    | { type: 'resource'; uri: string }
  answerSpec: { fields: ChatInteractionField[] }
  /** For how long an answer may be reused. */
  responseScopes?: ('interaction' | 'session' | 'persistent')[]
  allowedOutcomes?: InteractionOutcome[]
  /** The answer that applies when `onTimeout` is `default`. */
  default?:
    | { outcome: 'accepted'; data?: InteractionData | undefined }
    | { outcome: 'declined'; data?: InteractionData | undefined }
    | { outcome: 'cancelled'; data?: InteractionData | undefined }
  timeoutMs?: number
  onTimeout?: 'default' | 'fail' | 'wait'
  /** The execution that raised the ask. */
  binding: {
    runId: string
    provider: string
    environmentId: string
    sessionId: string
    executionId: string
    interactionId: string
  }
  /** SHA-256 of the RFC 8785 form of every other property. */
  requestDigest: `sha256:${string}`
}

/** An ask as it travels in an event or a sidecar's list. */
export type InteractionRequestWire = InteractionRequest
