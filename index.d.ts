// Generated from facade/ by `npm run build`.

/** A one-use reference that stands in for a secret's value in an answer. */
type InteractionSecretReference = {
  kind: 'secret_handle'
  handleId: string
  oneUse: true
}

/** An answer's values, by field name. */
type InteractionData = Record<string, string | number | boolean | string[] | InteractionSecretReference>

/** How an ask ended. */
type InteractionOutcome = 'accepted' | 'declined' | 'cancelled'
type FieldBase = {
  /** The key of this field's value in an answer. */
  name: string
  label: string
  required?: boolean | undefined
}

/** A field that is answered with one or more of its options. */
type ChatSelectField = FieldBase & {
  type: 'select'
  options: {
    value: string
    label: string
    description?: string | undefined
  }[]
  multi?: boolean | undefined

  /** Whether the user may write a value that is not among the options. */
  allowCustom?: boolean | undefined
  default?: string[] | undefined
}

/** A field that the user types into. A `secret` is to be masked. */
type ChatFreeTextField =
  | (FieldBase & {
      type: 'text'
      multiline?: boolean | undefined
      placeholder?: string | undefined
      maxLength?: number | undefined
      default?: string | undefined
    })
  | (FieldBase & {
      type: 'secret'
      placeholder?: string | undefined
      maxLength?: number | undefined
    })

/** One input of an ask's form. */
type ChatInteractionField =
  | ChatFreeTextField
  | ChatSelectField
  | (FieldBase & {
      type: 'number'
      min?: number | undefined
      max?: number | undefined
      default?: number | undefined
    })
  | (FieldBase & {
      type: 'boolean'
      default?: boolean | undefined
    })

/** An ask, as the agent raises it. The turn waits until it is answered, withdrawn or timed out. */
interface InteractionRequest {
  id: string
  /** `question`, `plan`, `permission`, or a provider's own. */
  kind: string
  title: string
  body?: string
  /** What the ask is about, for a preview. */
  subject?:
    | {
        type: 'tool'
        toolName: string
        input?: unknown
      }
    | {
        type: 'command'
        command: string
      }
    | {
        type: 'file'
        path: string
        preview?: string | undefined
      }
    | {
        type: 'resource'
        uri: string
      }
  answerSpec: {
    fields: ChatInteractionField[]
  }
  /** For how long an answer may be reused. */
  responseScopes?: ('interaction' | 'session' | 'persistent')[]
  allowedOutcomes?: InteractionOutcome[]
  /** The answer that applies when `onTimeout` is `default`. */
  default?:
    | {
        outcome: 'accepted'
        data?: InteractionData | undefined
      }
    | {
        outcome: 'declined'
        data?: InteractionData | undefined
      }
    | {
        outcome: 'cancelled'
        data?: InteractionData | undefined
      }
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
type InteractionRequestWire = InteractionRequest

/** The value of one answered field. A selection is an array. */
type InteractionAnswerValue = string | number | boolean | string[]

/** The values of an accepted answer, by field name. */
type InteractionAnswers = Record<string, InteractionAnswerValue>

/** A copy of stored answers, or why they are not valid. */
type ParseInteractionAnswersResult =
  | {
      succeeded: true
      value: InteractionAnswers
    }
  | {
      succeeded: false
      error: string
    }

/** What a client may do with an ask. */
type InteractionClientOutcome = 'accepted' | 'declined'

/** The answer in a request's body, or why it is not valid. */
type InteractionAnswerBodyValidation =
  | {
      ok: true
      id: string
      outcome: InteractionClientOutcome
      data?: InteractionData
    }
  | {
      ok: false
      error: string
    }

/** Whether a field name has only letters, digits, `_` and `-`, and cannot reach an object's prototype. */
declare function isSafeInteractionFieldKey(key: string): boolean

/** Checks a client's `{ id, outcome, data? }`. Other properties are the product's, and are left out. */
declare function validateInteractionAnswerBody(body: Record<string, unknown>): InteractionAnswerBodyValidation

/** Checks answers that were read from storage, and copies them, arrays included. */
declare function parseInteractionAnswers(value: unknown): ParseInteractionAnswersResult

/** Where an ask stands. Every status but `pending` is final. */
type ChatInteractionStatus = 'pending' | 'answered' | 'declined' | 'cancelled' | 'expired'

/** An ask as a chat shows it: one card. */
interface ChatInteraction {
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
interface ComposerAnswerDelivery {
  interactionId: string
  field: ChatInteractionField
}

/** Whether a chat usually has a card for this kind: `question` and `plan`. */
declare function isRenderableInteractionKind(kind: string): boolean

/** Whether an ask has stopped waiting. */
declare function isTerminalInteractionStatus(status: ChatInteractionStatus): boolean

/** Whether a card may take a new status. Only a pending one may, so a replayed event never reopens a card. */
declare function canTransitionInteractionStatus(from: ChatInteractionStatus, to: ChatInteractionStatus): boolean

/** The status of an ask that was withdrawn: `expired` for `timeout`, and otherwise `cancelled`. */
declare function cancelStatusFor(reason: string | undefined): ChatInteractionStatus

/** The pending card for a request. It shares the request's `fields`. */
declare function interactionFromWireRequest(request: InteractionRequestWire): ChatInteraction

/** A string that is equal for two questions with the same title, body and fields. `null` for any other kind. */
declare function questionInteractionContentSignature(interaction: ChatInteraction): string | null

/** Leaves out each question that repeats an earlier one. Other kinds all stay. */
declare function dedupeQuestionInteractionsByContent(interactions: ChatInteraction[]): ChatInteraction[]

/** Whether any text answers this field: a `text` field, or a `select` with `allowCustom`. */
declare function fieldAcceptsFreeText(field: ChatInteractionField): boolean

/**
 * Where composer text goes: for each question, its first field that accepts free text, or else its first field.
 * Other kinds get none, so that typing never approves a plan.
 */
declare function composerAnswerDeliveries(pending: ChatInteraction[]): ComposerAnswerDelivery[]

/** The `data` that answers a field with composer text. */
declare function composerAnswerData(field: ChatInteractionField, text: string): InteractionData

/** The event that raises an ask. Its data is `{ request }`. */
declare const INTERACTION_EVENT: 'interaction'

/** The event that withdraws an ask. Its data is `{ id, reason? }`. */
declare const INTERACTION_CANCEL_EVENT: 'interaction.cancel'

/** The event that says an ask was answered. Its data is `{ id, status }`. */
declare const INTERACTION_RESOLVED_EVENT: 'interaction.resolved'

/** A request that meets the schema, or the first thing wrong with it. */
type ParseInteractionResult =
  | {
      succeeded: true
      value: InteractionRequestWire
    }
  | {
      succeeded: false
      error: string
    }

/** Which ask was withdrawn, and why. */
interface InteractionCancelData {
  id: string
  reason?: string
}

/** Checks the data of an `interaction` event against the request schema and the request's digest, and copies it. */
declare function parseInteractionRequest(data: Record<string, unknown> | undefined): ParseInteractionResult

/** Reads the data of an `interaction.cancel` event. */
declare function parseInteractionCancel(data: Record<string, unknown> | undefined):
  | {
      succeeded: true
      value: InteractionCancelData
    }
  | {
      succeeded: false
      error: string
    }

/** An ask as a message's `parts` hold it, stored or streamed. */
type InteractionPersistedPart = {
  type: 'interaction'
  id: string
  kind: string
  title: string
  body?: string
  answerSpec: {
    fields: ChatInteractionField[]
  }
  status: ChatInteractionStatus
  answers?: InteractionAnswers
  cancelReason?: string
}

/** What a notice is about. */
type NoticeKind = 'warning' | 'auto-declined'

/** A one-line remark in a transcript. */
type NoticePersistedPart = {
  type: 'notice'
  id: string
  noticeKind: NoticeKind
  text: string
}

/** The key of an ask's part among a message's parts. */
declare function interactionPartKey(id: string): string

/** The key of a notice among a message's parts. */
declare function noticePartKey(id: string): string

/** Builds a notice. */
declare function noticePart(noticeKind: NoticeKind, id: string, text: string): NoticePersistedPart

/** The part that records a request and its status. Throws a `TypeError` for answers that are not valid. */
declare function interactionToPersistedPart(
  request: InteractionRequestWire,
  status: ChatInteractionStatus,
  cancelReason?: string,
  answers?: InteractionAnswers,
): InteractionPersistedPart

/**
 * A new array in which each ask that has an entry in `answersByInteractionId` carries a copy of it. Changes neither
 * argument. Throws a `TypeError` for answers that are not valid.
 */
declare function stampInteractionAnswers(
  parts: Array<Record<string, unknown>>,
  answersByInteractionId: Readonly<Record<string, InteractionAnswers>>,
): Array<Record<string, unknown>>

/** The card that a part records. `null` for a part of another type, and for a damaged one. */
declare function persistedPartToInteraction(part: Record<string, unknown>): ChatInteraction | null

/** Why a call to the sidecar failed. */
interface SidecarInteractionsError {
  code: string
  /** With credentials taken out. */
  message: string
  /** The sidecar's HTTP status. When no reply came it is 0, or 502 for `getSessionState` and `abortSession`. */
  status: number
}

/** What a call to the sidecar gave. A failure is a value, not a rejection. */
type SidecarInteractionsResult<T> =
  | {
      succeeded: true
      value: T
    }
  | {
      succeeded: false
      error: SidecarInteractionsError
    }

/** How to reach one agent session in a sandbox. It holds a credential, so keep it on the server. */
interface SidecarInteractionsConnection {
  runtimeUrl: string
  /** Sent as a bearer token. */
  authToken?: string
  sessionId: string
  /** The deadline of each call. 5 seconds by default. */
  timeoutMs?: number
  /** Used in place of the global `fetch`. */
  fetchImpl?: typeof fetch
}

/** What a sidecar reports about a session. Older sidecars report less. */
interface SidecarSessionState {
  state?: string
  activeExecutionId?: string | null
  activeExecutionStatus?: string | null
  reconnectable?: boolean
  registryAuthority?: string | null
  terminalReason?: string | null
  lastEventAt?: string | number | null
  outstandingInteractions?: unknown[]
}

/** What came of an abort. */
interface SidecarAbortResult {
  /** False when nothing was running. */
  cancelled: boolean
  reason?: string
  session?: SidecarSessionState
}

/** Where the route reports failures. */
type InteractionRouteLogger = Pick<Console, 'warn' | 'error'>

/**
 * The product's verdict on a request: a connection, a `response` of its own (such as a 401), or a code that says why
 * the sandbox is `unavailable`.
 */
type InteractionConnectionResolution =
  | {
      ok: true
      connection: SidecarInteractionsConnection
    }
  | {
      ok: false
      response: Response
    }
  | {
      ok: false
      unavailable: string
    }

/** What `resolveConnection` is given. */
interface ResolveInteractionConnectionArgs {
  request: Request
  intent: 'list' | 'answer'
  /** For an answer, its parsed body, with the product's own properties. The request's body has been read. */
  body?: Record<string, unknown>
}

/** What the hooks know about an answer before it is sent. */
interface BeforeInteractionAnswerArgs {
  request: Request
  /** The parsed body, with the product's own properties. */
  body: Record<string, unknown>
  answer: Extract<
    InteractionAnswerBodyValidation,
    {
      ok: true
    }
  >
  connection: SidecarInteractionsConnection
  /** Every ask that the sidecar listed. */
  outstanding: InteractionRequestWire[]
  /** Absent when the ask is no longer listed. */
  answeredRequest?: InteractionRequestWire
  /** The same question under other ids. They get the same answer. */
  duplicateRequests: InteractionRequestWire[]
}

/** What the `durable` hooks are given. */
interface DurableInteractionRouteArgs extends BeforeInteractionAnswerArgs {
  /** Chosen by the client, and the same on each retry of one answer. */
  attemptKey: string
}

/** Records an answer in the product's store, so that a retry after a crash or a lost reply can be settled. */
interface DurableInteractionRoutePersistence<TPrepared = unknown> {
  /** What the store promises. The route does not read it. */
  guarantee: 'reconciled' | 'best-effort'
  /** Runs before the answer is sent. The later hooks get its result as `prepared`. */
  prepare(args: DurableInteractionRouteArgs): TPrepared | Promise<TPrepared>
  /** Runs when the ask is not listed, or the sidecar did not take the answer. `settled` makes the reply a success. */
  reconcile(
    args: DurableInteractionRouteArgs & {
      prepared: TPrepared
    },
  ):
    | {
        settled: boolean
      }
    | Promise<{
        settled: boolean
      }>
  /** Runs once the sidecar has taken the answer, for the ask and for `duplicateIds`. */
  acknowledge(
    args: DurableInteractionRouteArgs & {
      prepared: TPrepared
      duplicateIds: string[]
    },
  ): void | Promise<void>
  /** Runs last, to store the final status and values. It may run again for the same attempt. */
  finalize(
    args: DurableInteractionRouteArgs & {
      prepared: TPrepared
      duplicateIds: string[]
    },
  ): void | Promise<void>
  /** Runs when the answer failed and did not settle, unless the ask is gone. What it throws is ignored. */
  fail?(
    args: DurableInteractionRouteArgs & {
      prepared: TPrepared
      error: unknown
    },
  ): void | Promise<void>
}

/** The product's part of the route. */
interface InteractionAnswerRouteOptions {
  /** Authenticates and authorises the caller, and finds the session's sandbox. */
  resolveConnection: (args: ResolveInteractionConnectionArgs) => Promise<InteractionConnectionResolution>
  /** Runs before the answer can unblock the turn. If it throws, no answer is sent. */
  beforeAnswer?: (args: BeforeInteractionAnswerArgs) => void | Promise<void>
  /** With this, each answer needs an `attemptKey`. */
  durable?: DurableInteractionRoutePersistence
  /** `console` by default. */
  logger?: InteractionRouteLogger
}

/** Two handlers, for any framework that speaks `Request` and `Response`. */
interface InteractionAnswerRoute {
  /** For GET: `{ interactions }`. When the sidecar fails, the list is empty and `unavailable` has a code. */
  list: (request: Request) => Promise<Response>
  /** For POST `{ id, outcome, data? }`: answers the ask and its duplicates, then checks that the turn is unblocked. */
  answer: (request: Request) => Promise<Response>
}

/**
 * The response for an answer that the sidecar did not take: 400 when it does not fit the ask, 410 when the ask is gone,
 * 501 when the agent takes no answers, and otherwise 503, which is logged.
 */
declare function mapInteractionRespondFailure(
  error: SidecarInteractionsError,
  logger?: InteractionRouteLogger,
): Response

/** Creates the handlers that list a session's open asks and answer one. */
declare function createInteractionAnswerRoute(options: InteractionAnswerRouteOptions): InteractionAnswerRoute

/** The asks that a session is waiting on, as the sidecar sent them. They are not checked against the schema. */
declare function listSessionInteractions(
  connection: SidecarInteractionsConnection,
): Promise<SidecarInteractionsResult<InteractionRequestWire[]>>

/** Answers one ask. The sidecar checks `data` against the ask's fields. */
declare function respondToSessionInteraction(
  connection: SidecarInteractionsConnection,
  response: {
    id: string
    outcome: InteractionOutcome
    data?: InteractionData
  },
): Promise<SidecarInteractionsResult<void>>

/** A session's state, for deciding whether to reconnect or resume. */
declare function getSessionState(
  connection: SidecarInteractionsConnection,
): Promise<SidecarInteractionsResult<SidecarSessionState>>

/** Stops a session's running turn. A session that the sidecar does not know succeeds, with the reason `not-found`. */
declare function abortSession(
  connection: SidecarInteractionsConnection,
): Promise<SidecarInteractionsResult<SidecarAbortResult>>

/** Whether a session will send no more events. One with an execution, an open ask or a way to reconnect still may. */
declare function isTerminalSidecarState(state: {
  state?: string
  activeExecutionId?: string | null
  reconnectable?: boolean
  outstandingInteractions?: unknown[]
}): boolean

/** A file or a symlink in a snapshot. */
interface SandboxSnapshotFileEntry {
  /** Relative to the workspace, with `/` between segments. */
  path: string
  kind: 'file'
  /** `sandbox-files/sha256/` and the digest of the redacted content. */
  blobKey: string
  size: number
  /** The permission bits, where they are recorded and differ from `0o644`. */
  mode?: number
  /** Marks a symlink, whose blob is its target. */
  link?: boolean
}

/** An empty directory in a snapshot. Other directories are implied by the paths below them. */
interface SandboxSnapshotDirectoryEntry {
  path: string
  kind: 'dir'
}

/** One item of a snapshot's `files`. */
type SandboxSnapshotEntry = SandboxSnapshotFileEntry | SandboxSnapshotDirectoryEntry

/** An artifact as a snapshot keeps it: redacted, and stored under its digest. */
interface SandboxSnapshotArtifact {
  artifactId: string
  name: string
  mimeType: string
  size: number
  blobKey: string
  createdAt: number
}

/** An artifact as the app's artifact store lists it. */
interface MemoryArtifactRecord {
  artifactId: string
  runId: string
  threadId: string
  /** Where its bytes are. `artifacts/<runId>/<artifactId>` if absent. */
  blobKey?: string
  name: string
  mimeType: string
  size: number
  sourceUrl?: string
  createdAt: number
}

/** What `lstat` says of a path. `mode` may include the file-type bits. */
type SandboxFsStat =
  | {
      type: 'file'
      mode: number
      size: number
    }
  | {
      type: 'dir'
      mode: number
    }
  | {
      type: 'symlink'
      mode: number
    }
  | {
      type: 'other'
      mode: number
    }

/** The part of a sandbox that snapshots use. Any TanStack sandbox handle is one. */
interface SandboxHandle {
  readonly fs: {
    readBytes: (path: string) => Promise<Uint8Array>
    write: (path: string, data: Uint8Array) => Promise<void>
    list: (path: string) => Promise<
      Array<{
        name: string
        path: string
        type: 'file' | 'dir'
      }>
    >
    mkdir: (path: string) => Promise<void>

    /** Removes a file, or a directory with all that it holds. */
    remove: (path: string) => Promise<void>

    /** Required by snapshots. It does not follow symlinks, and gives `undefined` for a missing path. */
    lstat?: (path: string) => Promise<SandboxFsStat | undefined>
  }
  /** Used only for symlinks and file modes. */
  readonly process?: {
    exec: (
      command: string,
      options?: {
        cwd?: string
      },
    ) => Promise<{
      stdout: string
      stderr: string
      exitCode: number
    }>
  }
}

/** Where blobs are kept. An R2 bucket is one. */
type SnapshotBlobStore = {
  /** `null` for a missing blob. */
  get: (key: string) => Promise<{
    arrayBuffer: () => Promise<ArrayBuffer>
  } | null>

  /** Anything truthy if the blob exists. */
  head: (key: string) => Promise<unknown>
  put: (key: string, body: Uint8Array) => Promise<unknown>
}

/** Chooses what a snapshot holds. Every callback is synchronous, and sees a symlink as a file. */
interface SandboxSnapshotPolicy {
  /** Protects `.tanstack-projected-<workspaceHash>`, whatever the callbacks say. */
  workspaceHash?: string
  /** Selects files and empty directories. A restore leaves the files that it rejects alone. */
  include?: (path: string, kind: 'file' | 'dir') => boolean
  /** Hides a path and all below it from capture and restore. It replaces the default exclusions. */
  exclude?: (path: string, kind: 'file' | 'dir') => boolean
  /** Rewrites a file's content. Secrets are then zeroed in what it returns. */
  redact?: (input: { path: string; bytes: Uint8Array; resolvedSecrets: Readonly<Record<string, string>> }) => Uint8Array
}

/** The stores that a capture or a restore works with. */
interface SandboxSnapshotBundle {
  blobs: SnapshotBlobStore
  /** The workspace's path as the handle knows it. `/workspace` by default. */
  workspaceRoot?: string
  /** Required by {@link captureSandboxArtifacts}. */
  artifacts?: {
    listForThread: (threadId: string) => Promise<ReadonlyArray<MemoryArtifactRecord>>
  }
  /** Gives the key of an artifact's bytes, in place of the record's own. */
  resolveArtifactBlobKey?: (record: MemoryArtifactRecord) => string
}

/**
 * The policy used when none is given. It excludes `.git`, `node_modules` and names starting with `.env` at any depth,
 * and the files that TanStack's sandbox projects into a workspace.
 */
declare function defaultSandboxSnapshotPolicy(workspaceHash?: string): SandboxSnapshotPolicy

/** Completes a policy. The default exclusions stay unless it has an `exclude` of its own. */
declare function resolveSandboxSnapshotPolicy(
  supplied: SandboxSnapshotPolicy | undefined,
  workspaceHash?: string,
): SandboxSnapshotPolicy

/** Why a sandbox cannot be used. */
type WorkspaceSandboxRecoveryCode =
  | 'EGRESS_PROXY_RECOVERY_REQUIRED'
  | 'WORKSPACE_SANDBOX_MISSING'
  | 'WORKSPACE_SANDBOX_HOST_EXHAUSTED'
  | 'WORKSPACE_SANDBOX_UNRECOVERABLE'

/** How far a recovery has come. */
type WorkspaceSandboxRecoveryAction =
  | 'confirmation_required'
  | 'deletion_declined'
  | 'replacement_authorized'
  | 'snapshot_replacement_authorized'
  | 'replacement_started'
  | 'replacement_completed'
  | 'snapshot_replacement_started'
  | 'snapshot_restore_failed'
  | 'snapshot_replacement_completed'
  | 'missing_replacement_started'
  | 'missing_replacement_completed'
  | 'unrecoverable_replacement_started'
  | 'unrecoverable_replacement_completed'

/** Whether there is a snapshot that a replacement may start from. */
type WorkspaceSandboxSnapshotAvailability = 'available' | 'missing' | 'stale'

/** Whether a snapshot is recent and of the right sandbox; `unknown` when there is none. */
type WorkspaceSandboxSnapshotFreshness = 'fresh' | 'stale' | 'unknown'

/** The app's own record of a snapshot. Other keys are kept and never read. */
interface WorkspaceSandboxSnapshot {
  fromSandboxId: string
  /** A time that `Date.parse` reads. */
  createdAt: string
  [key: string]: unknown
}

/** The verdict of `assessWorkspaceSandboxSnapshot`. */
interface WorkspaceSandboxSnapshotAssessment {
  availability: WorkspaceSandboxSnapshotAvailability
  freshness: WorkspaceSandboxSnapshotFreshness
  snapshot?: WorkspaceSandboxSnapshot
}

/** A workspace's current recovery, as stored. */
interface WorkspaceSandboxRecoveryState {
  code: WorkspaceSandboxRecoveryCode
  /** The sandbox being replaced. */
  sandboxId: string
  detectedAt: string
  snapshot: WorkspaceSandboxSnapshotAssessment
  action: WorkspaceSandboxRecoveryAction
  replacementBoxKey?: string
  replacementSandboxId?: string
  /** When the owner decided. */
  confirmedAt?: string
}

/** An owner's answer to "may this sandbox be replaced?". */
type WorkspaceSandboxRecoveryDecision = 'replace' | 'decline'

/** Storage for one recovery per workspace. */
interface WorkspaceSandboxRecoveryStore {
  read: (workspaceId: string) => Promise<WorkspaceSandboxRecoveryState | undefined>
  write: (workspaceId: string, recovery: WorkspaceSandboxRecoveryState) => Promise<void>
}

/** Moves recoveries from one action to the next. Calls for one workspace run in the order made. */
interface WorkspaceSandboxRecoveryManager {
  read: (workspaceId: string) => Promise<WorkspaceSandboxRecoveryState | undefined>
  /** Stores a recovery in place of the current one. */
  record: (workspaceId: string, recovery: WorkspaceSandboxRecoveryState) => Promise<void>
  /**
   * Stores the owner's decision. Gives `undefined`, and writes nothing, when the recovery is about another sandbox or
   * the replacement is already under way.
   */
  decide: (args: {
    workspaceId: string
    sandboxId: string
    decision: WorkspaceSandboxRecoveryDecision
    replacementBoxKey?: string
  }) => Promise<WorkspaceSandboxRecoveryState | undefined>
  /**
   * Stores which sandbox took over. Gives `undefined`, and writes nothing, when there is no recovery or the owner has
   * not given up the old sandbox.
   */
  complete: (args: {
    workspaceId: string
    replacementSandboxId: string
  }) => Promise<WorkspaceSandboxRecoveryState | undefined>
}

/** The sandbox is stopped and may hold work that no snapshot has, so its owner decides whether to replace it. */
declare const EGRESS_PROXY_RECOVERY_REQUIRED: 'EGRESS_PROXY_RECOVERY_REQUIRED'

/** The `phase` of a `WorkspaceSandboxRecoveryRequiredError`. */
declare const EGRESS_PROXY_RECOVERY_PHASE: 'egress_proxy_recovery'

/** The sandbox is gone from the platform. */
declare const WORKSPACE_SANDBOX_MISSING: 'WORKSPACE_SANDBOX_MISSING'

/** The sandbox's host is full, so it cannot resume there. */
declare const WORKSPACE_SANDBOX_HOST_EXHAUSTED: 'WORKSPACE_SANDBOX_HOST_EXHAUSTED'

/** The sandbox cannot be started, for any other reason. */
declare const WORKSPACE_SANDBOX_UNRECOVERABLE: 'WORKSPACE_SANDBOX_UNRECOVERABLE'

/** The greatest age of a fresh snapshot: 24 hours. */
declare const WORKSPACE_SANDBOX_SNAPSHOT_MAX_AGE_MS: number

/** All actions. */
declare const WORKSPACE_SANDBOX_RECOVERY_ACTIONS: readonly WorkspaceSandboxRecoveryAction[]

/** All causes. */
declare const WORKSPACE_SANDBOX_RECOVERY_CODES: readonly WorkspaceSandboxRecoveryCode[]

/** Throw this when a chat has to wait for the owner's decision. Its message can be shown as it is. */
declare class WorkspaceSandboxRecoveryRequiredError extends Error {
  readonly code: 'EGRESS_PROXY_RECOVERY_REQUIRED'
  readonly status: 409
  readonly phase: 'egress_proxy_recovery'
  readonly recovery: WorkspaceSandboxRecoveryState
  constructor(recovery: WorkspaceSandboxRecoveryState, cause: Error)
}

/** Whether an error, or any that it wraps, has the code `EGRESS_PROXY_RECOVERY_REQUIRED`. */
declare function isEgressProxyRecoveryRequiredError(error: unknown): boolean

/** Whether the message of an error, or of any that it wraps, speaks of a snapshot or a restore. */
declare function isWorkspaceSandboxSnapshotRestoreError(error: unknown): boolean

/** The recovery that an error, or the nearest one that it wraps, carries. */
declare function workspaceSandboxRecoveryFromError(error: unknown): WorkspaceSandboxRecoveryState | undefined

/** A manager that keeps its recoveries in `store`. The store must not wait for its `record`, `decide` or `complete`. */
declare function createWorkspaceSandboxRecoveryManager(
  store: WorkspaceSandboxRecoveryStore,
): WorkspaceSandboxRecoveryManager

/** A snapshot is fresh when it was taken from `sandboxId` within the last 24 hours. */
declare function assessWorkspaceSandboxSnapshot(
  snapshot: WorkspaceSandboxSnapshot | undefined,
  sandboxId: string,
  now?: number,
): WorkspaceSandboxSnapshotAssessment

/** Whether a value names an action. */
declare function isWorkspaceSandboxRecoveryAction(value: unknown): value is WorkspaceSandboxRecoveryAction

/** Whether a value names a cause. */
declare function isWorkspaceSandboxRecoveryCode(value: unknown): value is WorkspaceSandboxRecoveryCode

/** Whether a value, such as one read from storage, has a recovery's required fields. */
declare function isWorkspaceSandboxRecoveryState(value: unknown): value is WorkspaceSandboxRecoveryState

/** A few sentences for the person whose chat is waiting. */
declare function workspaceSandboxRecoveryMessage(recovery: WorkspaceSandboxRecoveryState): string

/** What that person can do next. */
declare function workspaceSandboxRecoveryRecommendedActions(recovery: WorkspaceSandboxRecoveryState): string[]

/** The fields of a recovery that are safe to log, flattened. */
declare function workspaceSandboxRecoveryDiagnostic(
  recovery: WorkspaceSandboxRecoveryState,
): Record<string, string | undefined>

/** The replacement's box key, once a replacement has started. Until then, provision with the workspace's own. */
declare function preferredWorkspaceSandboxRecoveryBoxKey(
  recovery: WorkspaceSandboxRecoveryState | undefined,
): string | undefined

/** Whether to start the replacement from the old sandbox's snapshot. */
declare function shouldRestoreWorkspaceSandboxRecovery(recovery: WorkspaceSandboxRecoveryState | undefined): boolean

/** A range of a file that was zeroed because it held a secret. */
interface RedactedRange {
  path: string
  /** In bytes. */
  offset: number
  length: number
  /** The secret's name. Its value is nowhere in a snapshot. */
  secret: string
  /** How the secret was written there, such as `'plain'` or `'base64'`. */
  form: string
  /** The exact form, where `form` is not enough to write the secret back. */
  recipe?: string
}

/** A snapshot of a directory. It is plain JSON: keep it wherever you like, and keep it whole. */
interface DirectorySnapshot {
  version: 1
  /** Files, symlinks and empty directories, sorted by path. */
  files: SandboxSnapshotEntry[]
  redacted: RedactedRange[]
  /** The capture's `ignore` patterns. */
  ignore?: string[]
  /** The patterns of each `.gitignore`, if the capture heeded them. */
  gitignore?: Array<{
    dir: string
    patterns: string[]
  }>
  /** The capture had a custom policy, so a restore needs one too. */
  customPolicy?: boolean
}

/** How far a phase has come. Each phase is reported at its start, about 20 times a second, and at its end. */
interface DirectoryProgress {
  /** A capture goes through `scan` and `store`; a restore through `scan`, `compare`, `verify` and `write`. */
  phase: 'scan' | 'store' | 'compare' | 'verify' | 'write'
  files: number
  /** The files that this phase works on. A scan gives those that it has found so far. */
  totalFiles: number
  bytes: number
  totalBytes: number
}

/** The options that a capture and a restore share. */
interface DirectoryOptions {
  /** The store from {@link openBlobStore}, or any other. */
  blobs: SnapshotBlobStore
  /** Names and values. A capture zeroes them in every form, and a restore writes them back. */
  secrets?: Readonly<Record<string, string>>
  policy?: SandboxSnapshotPolicy
  /** Where to keep the stat cache, which spares reading unchanged files. The embedded store has a place of its own. */
  cacheDir?: string
  /** Stops the job, which then rejects with the signal's reason. */
  signal?: AbortSignal
  /** If it throws, the job stops and rejects with that error. */
  onProgress?: (progress: DirectoryProgress) => void
}
interface CaptureDirectoryOptions extends DirectoryOptions {
  /** Further paths to leave out, as the lines of a `.gitignore` at the top of the directory. */
  ignore?: readonly string[]
  /** Also leaves out what the `.gitignore` files in the directory cover. */
  gitignore?: boolean
}
interface RestoreDirectoryOptions extends DirectoryOptions {
  /** Makes every check, and reports what would change, but changes nothing. */
  dryRun?: boolean
}

/** What a restore did. Each list is sorted by path. */
interface RestoreDirectoryResult {
  /** The files, symlinks and empty directories that were created or changed. */
  written: string[]
  /** All that was removed, directories and their contents included. */
  removed: string[]
  /** The ranges that are still zero, for want of a secret of that name and length. */
  unfilled: RedactedRange[]
}
interface CollectGarbageOptions {
  /** Every snapshot that must stay restorable. Artifact blobs are collected only if each one lists `artifacts`. */
  keep: ReadonlyArray<{
    files: ReadonlyArray<SandboxSnapshotEntry>
    artifacts?: ReadonlyArray<{
      blobKey: string
    }>
  }>
  /** Blobs written or reused this recently stay. An hour by default. */
  graceMs?: number
  /** Reports what would be removed, and removes nothing. */
  dryRun?: boolean
}
interface CollectGarbageResult {
  removedBlobs: number
  /** What the removed blobs took up on disk. */
  removedBytes: number
  keptBlobs: number
}
interface VerifyBlobsResult {
  ok: boolean
  /** How many blobs were read. */
  blobs: number
  /** The keys of the blobs that are damaged. The next capture that has their content stores it again. */
  corrupt: string[]
  /** Index records that cannot be read. The blob of each is missing, unless it has been stored again. */
  damagedRecords: number
}

/** A blob store in a directory, which any number of processes may use at once. */
interface EmbeddedBlobStore {
  /** `null` for a missing blob. Rejects with `SANDBOX_SNAPSHOT_INVALID_BLOB` for a damaged one. */
  get: (key: string) => Promise<{
    size: number
    arrayBuffer: () => Promise<ArrayBuffer>
  } | null>
  /** `null` for a missing blob. Finding a blob counts as reusing it. */
  head: (key: string) => Promise<{
    size: number
  } | null>
  /** Resolves once the blob is flushed to disk. A content-addressed key must match `body`. */
  put: (key: string, body: Uint8Array) => Promise<void>
  /** Reads every blob, and checks it against its SHA-256. */
  verify: () => Promise<VerifyBlobsResult>
  /** Removes the content-addressed blobs that no snapshot in `keep`, and no running capture, needs. */
  collectGarbage: (options: CollectGarbageOptions) => Promise<CollectGarbageResult>
  /** Waits for running calls, frees the store's memory and refuses later calls. Nothing is lost without it. */
  close: () => Promise<void>
}

/**
 * Snapshots a directory into a blob store, with secrets zeroed. It changes nothing in `dir`, follows no symlink, and
 * reads only the files that have changed since the last capture.
 */
declare function captureDirectory(dir: string, options: CaptureDirectoryOptions): Promise<DirectorySnapshot>

/**
 * Makes `dir` match a snapshot, and creates it if it is missing. It first verifies the blobs that it needs, changes
 * only what differs, and leaves excluded and ignored paths alone. After a crash, run it again.
 */
declare function restoreDirectory(
  dir: string,
  snapshot:
    | DirectorySnapshot
    | {
        files: ReadonlyArray<SandboxSnapshotEntry>
      },
  options: RestoreDirectoryOptions,
): Promise<RestoreDirectoryResult>

/** Opens the blob store in the directory `path`, and creates it if it is missing. */
declare function openBlobStore(path: string): Promise<EmbeddedBlobStore>

/**
 * Copies a thread's artifacts to content-addressed blobs, with their secrets zeroed, and lists them oldest first.
 * Nothing is stored unless every artifact's bytes are found.
 */
declare function captureSandboxArtifacts(
  bundle: SandboxSnapshotBundle,
  threadId: string,
  resolvedSecrets?: Readonly<Record<string, string>>,
): Promise<ReadonlyArray<SandboxSnapshotArtifact>>

/** The paths that differ between two snapshots, each list sorted by UTF-8 bytes. */
interface SnapshotDiff {
  added: string[]
  /** In content, mode or kind. */
  changed: string[]
  removed: string[]
}

/** Compares two snapshots by their manifests, reading no blob. A directory that only filled or emptied is not listed. */
declare function diffSnapshots(
  before: {
    files: ReadonlyArray<SandboxSnapshotEntry>
  },
  after: {
    files: ReadonlyArray<SandboxSnapshotEntry>
  },
): SnapshotDiff

/** Why a snapshot operation was refused. Some are raised only by TanStack's middleware, which shares the class. */
type SandboxSnapshotErrorCode =
  | 'SANDBOX_SNAPSHOT_ARTIFACT_SUPPORT_REQUIRED'
  | 'SANDBOX_SNAPSHOT_FOREIGN_CHECKPOINT_ARTIFACT'
  | 'SANDBOX_SNAPSHOT_FORK_UNAVAILABLE'
  | 'SANDBOX_SNAPSHOT_INVALID_ARTIFACT_BYTES'
  | 'SANDBOX_SNAPSHOT_INVALID_BLOB'
  | 'SANDBOX_SNAPSHOT_INVALID_PATH'
  | 'SANDBOX_SNAPSHOT_INVALID_TOOL_INPUT'
  | 'SANDBOX_SNAPSHOT_INVALID_WORKSPACE'
  | 'SANDBOX_SNAPSHOT_LSTAT_REQUIRED'
  | 'SANDBOX_SNAPSHOT_MISSING_ARTIFACT_BLOB'
  | 'SANDBOX_SNAPSHOT_MISSING_BLOB'
  | 'SANDBOX_SNAPSHOT_MISSING_CHECKPOINT'
  | 'SANDBOX_SNAPSHOT_MISSING_CHECKPOINT_ARTIFACT'
  | 'SANDBOX_SNAPSHOT_MISSING_INSTANCES'
  | 'SANDBOX_SNAPSHOT_MISSING_PERSISTENCE_STORES'
  | 'SANDBOX_SNAPSHOT_MISSING_REUSABLE_SANDBOX'
  | 'SANDBOX_SNAPSHOT_MISSING_SANDBOX'
  | 'SANDBOX_SNAPSHOT_REUSE_NONE'
  | 'SANDBOX_SNAPSHOT_UNSUPPORTED_ENTRY'

/** A refusal to capture or restore. Errors from a handle, a store or a callback are passed on as they are. */
declare class SandboxSnapshotError extends Error {
  readonly code: SandboxSnapshotErrorCode
  constructor(code: SandboxSnapshotErrorCode, message: string)
}

/**
 * Stores a workspace's files as content-addressed blobs, and gives the manifest, sorted by path.
 *
 * Each of `resolvedSecrets` is zeroed before hashing, in its encoded forms too. Executables and symlinks need a handle
 * whose `process.exec` runs a POSIX shell in the workspace.
 */
declare function captureSandboxFiles(
  handle: SandboxHandle,
  bundle: SandboxSnapshotBundle,
  suppliedPolicy?: SandboxSnapshotPolicy,
  resolvedSecrets?: Readonly<Record<string, string>>,
): Promise<{
  files: Array<SandboxSnapshotEntry>
}>

/**
 * Makes a workspace match a snapshot, and leaves alone whatever the policy hides.
 *
 * The manifest, the workspace and every blob are checked before anything changes. Nothing else may write to the
 * workspace meanwhile.
 */
declare function restoreSandboxFiles(
  handle: SandboxHandle,
  bundle: SandboxSnapshotBundle,
  snapshot: {
    files: ReadonlyArray<SandboxSnapshotEntry>
  },
  suppliedPolicy?: SandboxSnapshotPolicy,
): Promise<void>

/** What turnkeep calls on an `S3Client`. */
interface S3ClientLike {
  send(command: never): Promise<unknown>
}
interface S3BlobStoreOptions {
  /** Your own `S3Client`, with its region, endpoint, credentials and retries. */
  client: S3ClientLike
  bucket: string
  /** Put before every key as it is, such as `'snapshots/'`. */
  prefix?: string
}

/** A blob store in a bucket. Only a missing key gives `null`: any other failure is the SDK's own error. */
interface S3BlobStore {
  get: (key: string) => Promise<{
    size: number
    arrayBuffer: () => Promise<ArrayBuffer>
  } | null>
  head: (key: string) => Promise<{
    size: number
  } | null>
  put: (key: string, body: Uint8Array) => Promise<void>
}

/** Keeps blobs in S3, R2 or their like. Needs `@aws-sdk/client-s3`, which turnkeep does not install. */
declare function s3BlobStore({ client, bucket: name, prefix }: S3BlobStoreOptions): S3BlobStore

/** An event on a channel. The channel sets `seq`, which counts from 1 within an execution. */
interface TurnStreamEvent {
  type: string
  data?: unknown
  timestamp: number
  seq?: number
}

/** What a lock serialises: one thread, or every thread of a workspace. */
type TurnLockScope = 'thread' | 'workspace'

/** The events kept for one execution. */
interface TurnSegment {
  events: TurnStreamEvent[]
  /** The last `seq` given out. */
  maxSeq: number
  /** Whether the execution has completed or failed. */
  terminal: boolean
}

/** Segments by execution id, and which of them is live. */
interface SegmentStore {
  segments: Map<string, TurnSegment>
  activeExecutionId: string | null
}

/** A held lock. Times are in milliseconds since the epoch. */
interface DurableTurnLock {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  lockId: string
  startedAt: number
  expiresAt: number
  turnId?: string
  /** The holder has released it, and `shouldDeferLockRelease` is keeping it. */
  releasePending?: boolean
}

/** Who is taking a lock. */
interface TurnLockAcquireInput {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  lockId: string
  turnId?: string
}

/** The lock that was granted, or the one in the way. */
type TurnLockAcquireResult =
  | {
      acquired: true
      lock: DurableTurnLock
    }
  | {
      acquired: false
      active: DurableTurnLock
    }

/** The lock with its new expiry, if the caller still held it. */
type TurnLockRenewResult =
  | {
      renewed: true
      lock: DurableTurnLock
    }
  | {
      renewed: false
    }

/** How a holder names its lock. A {@link DurableTurnLock} will do. */
interface TurnLockReleaseInput {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  lockId: string
}

/** A release by someone other than the holder, such as a stop button. */
interface TurnLockInterruptedReleaseInput {
  workspaceId: string
  threadId: string
  /** Without it, the workspace's lock is tried and then the thread's. */
  scope?: TurnLockScope
  /** When the turn was seen to be over. A lock taken later is left alone. */
  interruptedAt: number
  /** Must equal the lock's own, or be absent as the lock's is. */
  turnId?: string
}

/** Where a stored turn has got to. */
type TurnStatus = 'running' | 'complete' | 'error'

/** A stored event: its number, from 1, and its text. */
interface BufferedTurnEvent {
  seq: number
  event: string
}

/** Durable storage for turns' events and statuses. */
interface TurnEventStore {
  append(turnId: string, events: BufferedTurnEvent[]): Promise<void>
  /** The events numbered above `fromSeq`, in order. */
  read(turnId: string, fromSeq: number): Promise<BufferedTurnEvent[]>
  /** With a `scopeId`, the turn can also be found through `listRunning`. */
  setStatus(turnId: string, status: TurnStatus, scopeId?: string): Promise<void>
  getStatus(turnId: string): Promise<TurnStatus | null>
  /** The ids of a scope's running turns whose lease has not run out, newest first. */
  listRunning?(scopeId: string): Promise<string[]>
}

/** One channel of a namespace. */
interface TurnStreamStubLike {
  fetch(input: Request | string, init?: RequestInit): Promise<Response>
}

/** A set of channels: a Durable Object namespace, a host's, or the memory harness's. */
interface TurnStreamNamespaceLike {
  idFromName(name: string): unknown
  get(id: unknown): TurnStreamStubLike
}

/** A viewer's connection, as Cloudflare's hibernatable `WebSocket` presents it. */
interface TurnStreamSocket {
  send(data: string): void
  close(code?: number, reason?: string): void
  serializeAttachment(value: unknown): void
  deserializeAttachment(): unknown
}

/** A channel's key-value storage. `list` gives keys in ascending order. */
interface TurnStreamStorage {
  get<T = unknown>(key: string): Promise<T | undefined>
  put<T = unknown>(key: string, value: T): Promise<void>
  delete(key: string): Promise<boolean | void>
  list<T = unknown>(options: { prefix: string; start?: string }): Promise<Map<string, T>>
}

/** The part of `DurableObjectState` that a channel uses. */
interface TurnStreamDOState {
  storage: TurnStreamStorage
  acceptWebSocket(ws: TurnStreamSocket): void
  getWebSockets(): TurnStreamSocket[]
}

/** A channel's settings. */
interface TurnStreamDOOptions {
  /** How long a lock lasts. Default: {@link TURN_LOCK_TTL_MS}. */
  lockTtlMs?: number
  /** How many events are kept for replay. Default: {@link MAX_SEGMENT_EVENTS}. */
  maxSegmentEvents?: number
  /** How long a thread counts as responding. Default: {@link ACTIVITY_TTL_MS}. */
  activityTtlMs?: number
  /** How long a running turn stays listed unless its status is written again. Default: five minutes. */
  runningTurnLeaseMs?: number
}

/** Sends a turn's event to its thread's viewers, and keeps it for replay. Await each in turn. It never rejects. */
declare function broadcastTurnStreamEvent(
  namespace: TurnStreamNamespaceLike,
  input: {
    workspaceId: string
    threadId: string
    executionId: string
    event: {
      type: string
      data?: Record<string, unknown>
    }
  },
): Promise<void>

/** Tells a workspace's viewers that a thread has begun or finished responding. It never rejects. */
declare function broadcastWorkspaceActivity(
  namespace: TurnStreamNamespaceLike,
  workspaceId: string,
  threadId: string,
  phase: 'start' | 'end',
): Promise<void>

/** Tells a workspace's viewers of a new thread. It never rejects. */
declare function broadcastThreadCreated(
  namespace: TurnStreamNamespaceLike,
  workspaceId: string,
  thread: {
    threadId: string
    title: string
  },
): Promise<void>

/**
 * One channel: its lock, its viewers and their replay, or a turn's stored events.
 *
 * Export it, or a subclass, from a Worker as a Durable Object. The memory harness and `turnkeep/host` run it too.
 */
declare class TurnStreamDO {
  #private
  protected readonly state: TurnStreamDOState
  protected readonly env: unknown
  protected readonly options: TurnStreamDOOptions
  constructor(state: TurnStreamDOState, env?: unknown, options?: TurnStreamDOOptions)
  /** Serves the endpoints and WebSocket upgrades, and offers any other request to `handleProductRequest`. */
  fetch(request: Request): Promise<Response>
  /** Override to serve endpoints of your own. `null` declines the request. */
  protected handleProductRequest(_request: Request, _url: URL): Promise<Response | null>
  /**
   * Override to keep a lock while work that follows a turn is still running. It is asked before every release.
   * After answering `true`, call `completeDeferredLockRelease` when the work is done.
   */
  protected shouldDeferLockRelease(_executionId: string): Promise<boolean>
  /** Frees the lock if this execution's release was deferred, and says whether it did. */
  protected completeDeferredLockRelease(executionId: string): Promise<boolean>
  /** Override to send a viewer events of your own, after its replay and before live events. */
  protected productSyncEvents(
    _scope: 'thread' | 'workspace',
    _meta: {
      sessionId: string
    },
  ): Promise<TurnStreamEvent[]>
  /** The channel's lock, if it has one that has not expired by `now`. */
  protected loadActiveLock(now?: number): Promise<DurableTurnLock | null>
  /**
   * Handles a viewer's `{ type: 'sync', afterSeq, executionId? }`: replays what it missed, then sends live events.
   * Other messages are ignored.
   */
  webSocketMessage(ws: TurnStreamSocket, message: string | ArrayBuffer): Promise<void>
  /** Completes the closing handshake. */
  webSocketClose(ws: TurnStreamSocket, code: number, reason: string): void
  /** Does nothing: the runtime drops the socket. */
  webSocketError(): void
}

/** Stores each turn's events and status on a channel of its own, and each scope's running turns on another. */
declare function createDurableObjectTurnEventStore(namespace: TurnStreamNamespaceLike): TurnEventStore

/** A viewer that records what it is sent. */
interface MemoryTurnStreamSocket extends TurnStreamSocket {
  readonly frames: string[]
  readonly closed: boolean
}

/** One channel of the harness. */
interface MemoryTurnStreamChannel {
  /** Attaches a viewer and syncs it. `executionId` names the execution that `afterSeq` belongs to. */
  connect(input: {
    sessionId: string
    scope: 'thread' | 'workspace'
    afterSeq?: number
    executionId?: string
  }): Promise<MemoryTurnStreamSocket>
  readonly instance: TurnStreamDO
}

/** Channels in memory. */
interface MemoryTurnStreamHarness {
  namespace: TurnStreamNamespaceLike
  /** The channel of this key, such as `threadChannelKey(workspaceId, threadId)`. */
  channel(name: string): MemoryTurnStreamChannel
}

/**
 * Runs channels in this process's memory, for tests and local development.
 * `createInstance` builds a subclass; `options` applies to the instance that is built without it.
 */
declare function createMemoryTurnStreamHarness(
  createInstance?: (state: TurnStreamDOState) => TurnStreamDO,
  options?: TurnStreamDOOptions,
): MemoryTurnStreamHarness

/** The channel of a thread's events and of its lock. */
declare function threadChannelKey(workspaceId: string, threadId: string): string

/** The channel of a workspace's signals and of its lock. */
declare function workspaceChannelKey(workspaceId: string): string

/** The channel that holds the lock of this scope. */
declare function turnLockChannelKey(workspaceId: string, threadId: string, scope: TurnLockScope): string

/** The channel of a turn's stored events and status. */
declare function turnStorageChannelKey(turnId: string): string

/** The channel of a scope's index of running turns. */
declare function scopeIndexChannelKey(scopeId: string): string

/** The storage key of an event, padded so that keys sort as `seq` does. */
declare function turnEventStorageKey(seq: number): string

/** A stored lock, or `null` if there is none or it has expired. One stored without a scope is a thread's. */
declare function activeTurnLock(stored: DurableTurnLock | undefined, now: number): DurableTurnLock | null

/** A lock that starts at `now`. */
declare function createTurnLock(input: TurnLockAcquireInput, now: number, ttlMs?: number): DurableTurnLock

/** Whether a release comes from the lock's holder: the same execution and, if one is given, the same `lockId`. */
declare function turnLockMatchesRelease(
  active: DurableTurnLock,
  input: {
    executionId: string
    lockId?: string
  },
): boolean

/** Whether an interruption frees this lock: the same thread and turn, and a lock no newer than `interruptedAt`. */
declare function interruptedReleaseApplies(
  active: DurableTurnLock,
  input: {
    threadId: string
    interruptedAt: number
    turnId?: string
  },
): boolean

/** Who is asking for a lock. */
interface AcquireDurableTurnLockInput {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  turnId?: string
  /** Default: a random UUID. */
  lockId?: string
}

/** What {@link releaseInterruptedDurableTurnLock} takes. */
interface ReleaseInterruptedDurableTurnLockInput extends TurnLockInterruptedReleaseInput {}

/** Takes the lock of a thread or a workspace, or reports who holds it. */
declare function acquireDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: AcquireDurableTurnLockInput,
): Promise<TurnLockAcquireResult>

/** Frees a lock that the caller holds. `deferred` means that the channel will free it later. */
declare function releaseDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: TurnLockReleaseInput,
): Promise<{
  released: boolean
  deferred?: boolean
}>

/** Gives a lock that the caller still holds a full lifetime from now. If it is not renewed, the turn should stop. */
declare function renewDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: TurnLockReleaseInput,
): Promise<TurnLockRenewResult>

/** Frees the lock of a turn that was stopped or has died, but never a later turn's. Says whether one was freed. */
declare function releaseInterruptedDurableTurnLock(
  namespace: TurnStreamNamespaceLike,
  input: ReleaseInterruptedDurableTurnLockInput,
): Promise<boolean>

/** What a chat route knows of the turn that it is starting. The tenant is the workspace, and the session the thread. */
interface TurnLockSeamArgs<TContext> {
  identity: {
    tenantId: string
    sessionId: string
  }
  executionId: string
  context: TContext
  body: {
    turnId?: string
  }
}

/** A handle to release or renew the lock with, or the response that refuses the turn. */
type TurnLockSeamResult =
  | {
      acquired: true
      handle?: unknown
    }
  | {
      acquired: false
      response: Response
    }

/** How {@link createDurableTurnLock} locks a turn. */
interface CreateDurableTurnLockOptions<TContext> {
  namespace: TurnStreamNamespaceLike
  /** Whether the turn excludes others in its thread, or in its whole workspace. */
  scopeOf(args: TurnLockSeamArgs<TContext>): TurnLockScope
  /** The execution that the lock records. Default: the turn's. */
  lockExecutionIdOf?(args: TurnLockSeamArgs<TContext>): string | undefined
  /** The turn id that the lock records. Default: the body's. */
  clientTurnIdOf?(args: TurnLockSeamArgs<TContext>): string | undefined
  /** Tries to free the lock in the way, as {@link reconcileStaleDurableTurnLock} does. If so, the turn tries once more. */
  reconcile?(
    args: TurnLockSeamArgs<TContext>,
    active: DurableTurnLock,
  ): Promise<{
    released: boolean
    diagnostics?: Record<string, unknown>
  }>
  /** The response to a refused turn. Default: a 409 that describes the lock. */
  onRefused?(active: DurableTurnLock, diagnostics: Record<string, unknown> | undefined): Response
}

/** The `turnLock` of a chat route: `acquire` before a turn, and `release` its handle after. */
declare function createDurableTurnLock<TContext>(options: CreateDurableTurnLockOptions<TContext>): {
  acquire(args: TurnLockSeamArgs<TContext>): Promise<TurnLockSeamResult>
  release(handle: unknown): Promise<void>
}

/** Whether an event of this type ends its execution. */
declare function isTerminalRunEvent(type: string): boolean

/** An empty store. */
declare function createSegmentStore(): SegmentStore

/**
 * Adds a copy of the event, with its execution's next `seq`, and returns the copy.
 *
 * A new execution, or a `session.run.started`, becomes the live one and drops the others. A late event from an
 * execution that was replaced is numbered and returned, but not kept.
 */
declare function appendSegmentEvent(
  store: SegmentStore,
  executionId: string,
  incoming: TurnStreamEvent,
  maxEvents?: number,
): TurnStreamEvent

/** The live execution's events numbered above `afterSeq`. A finished execution replays nothing. */
declare function replayActiveSegment(store: SegmentStore, afterSeq: number): TurnStreamEvent[]

/** Removes the threads that began responding more than `ttlMs` ago, and returns their ids. */
declare function pruneStaleThreads(active: Map<string, number>, now: number, ttlMs: number): string[]

/** Whether a workspace's sandbox is there. `state` is the platform's own word, for the log. */
type StaleTurnLockSandboxProbeResult =
  | {
      status: 'running'
    }
  | {
      status: 'absent'
    }
  | {
      status: 'not-running'
      state?: string
    }

/** Whether a session's execution has ended. `diagnostics` is passed on to the result. */
type StaleTurnLockSessionProbeResult =
  | {
      reachable: true
      terminal: boolean
      diagnostics?: Record<string, unknown>
    }
  | {
      reachable: false
      reason?: string
    }

/** The lock in question, and how to find out whether its turn is alive. */
interface ReconcileStaleDurableTurnLockOptions {
  namespace: TurnStreamNamespaceLike
  workspaceId: string
  threadId: string
  /** The lock that refused an acquire. */
  active: DurableTurnLock
  /** Looks for the sandbox without starting one. Throwing counts as unreachable. */
  probeSandbox(): Promise<StaleTurnLockSandboxProbeResult>
  /** Asks a running sandbox about the session. Throwing counts as unreachable. */
  probeSession(): Promise<StaleTurnLockSessionProbeResult>
  /** How old the lock must be to be freed when nothing can be reached. Default: five minutes. */
  graceMs?: number
  /** How old the lock must be to be freed when the session has ended. Default: one minute. */
  terminalGraceMs?: number
  /** Added to each log entry. */
  context?: Record<string, unknown>
  /** Default: `console.warn`. */
  log?(message: string, meta: Record<string, unknown>): void
  /** Default: `Date.now`. */
  now?(): number
}

/**
 * Frees a lock whose turn has ended, or whose sandbox cannot be reached, once it is past its grace period.
 * A turn that is running keeps its lock, and so does one that takes the lock while the probes are out.
 */
declare function reconcileStaleDurableTurnLock(options: ReconcileStaleDurableTurnLockOptions): Promise<{
  released: boolean
  diagnostics: Record<string, unknown>
}>

/** How many events a segment keeps for replay. */
declare const MAX_SEGMENT_EVENTS: 2000

/** How many `thread.created` events a workspace viewer is replayed. */
declare const MAX_RECENT_CREATED: 50

/** How long a thread counts as responding when its `end` never arrives: 15 minutes. */
declare const ACTIVITY_TTL_MS: number

/** How long a lock lasts unless it is released or renewed: 30 minutes. */
declare const TURN_LOCK_TTL_MS: number

/** The paths that a channel answers `POST` requests on. It also answers `/chat-turn-lock/renew`. */
declare const TURN_STREAM_PATHS: {
  readonly broadcast: '/broadcast'
  readonly lockAcquire: '/chat-turn-lock/acquire'
  readonly lockRelease: '/chat-turn-lock/release'
  readonly lockReleaseInterrupted: '/chat-turn-lock/release-interrupted'
  readonly turnEventsAppend: '/turn-events/append'
  readonly turnEventsRead: '/turn-events/read'
  readonly turnStatusSet: '/turn-status/set'
  readonly turnStatusGet: '/turn-status/get'
  readonly scopeStatusSet: '/turn-scope/set'
  readonly scopeRunningList: '/turn-scope/running'
}

/** The storage keys that a channel uses. A subclass keeps clear of them, and of keys that start with `turnkeep:`. */
declare const TURN_STREAM_STORAGE_KEYS: {
  readonly lock: 'chatTurnLock'
  readonly activeThreads: 'activeThreads'
  readonly turnStatus: 'turnStatus'
  readonly turnScope: 'turnScopeIndex'
  readonly turnEventPrefix: 'turnEvent:'
}

/** Lets a viewer in, or gives the response that turns it away. */
type TurnStreamUpgradeAuthorization =
  | {
      ok: true
    }
  | {
      ok: false
      response: Response
    }

/** Where viewers connect, and who may. */
interface CreateTurnStreamUpgradeHandlerOptions {
  namespace: TurnStreamNamespaceLike
  /** Default: `/api/session-stream`. */
  path?: string
  /** Decides whether this request may watch a thread or, when `threadId` is `null`, a workspace. */
  authorize(
    request: Request,
    target: {
      workspaceId: string
      threadId: string | null
    },
  ): Promise<TurnStreamUpgradeAuthorization>
}

/**
 * For a Worker's `fetch`, ahead of its router: hands a WebSocket upgrade on `path?workspaceId=…[&threadId=…]` to its
 * channel. It gives `null` for any other request. On Node, use a host's `handleUpgrade`.
 */
declare function createTurnStreamUpgradeHandler(
  options: CreateTurnStreamUpgradeHandlerOptions,
): (request: Request) => Promise<Response | null>

export {
  ACTIVITY_TTL_MS,
  AcquireDurableTurnLockInput,
  BeforeInteractionAnswerArgs,
  BufferedTurnEvent,
  CaptureDirectoryOptions,
  ChatFreeTextField,
  ChatInteraction,
  ChatInteractionField,
  ChatInteractionStatus,
  ChatSelectField,
  CollectGarbageOptions,
  CollectGarbageResult,
  ComposerAnswerDelivery,
  CreateDurableTurnLockOptions,
  CreateTurnStreamUpgradeHandlerOptions,
  DirectoryOptions,
  DirectoryProgress,
  DirectorySnapshot,
  DurableInteractionRouteArgs,
  DurableInteractionRoutePersistence,
  DurableTurnLock,
  EGRESS_PROXY_RECOVERY_PHASE,
  EGRESS_PROXY_RECOVERY_REQUIRED,
  EmbeddedBlobStore,
  INTERACTION_CANCEL_EVENT,
  INTERACTION_EVENT,
  INTERACTION_RESOLVED_EVENT,
  InteractionAnswerBodyValidation,
  InteractionAnswerRoute,
  InteractionAnswerRouteOptions,
  InteractionAnswerValue,
  InteractionAnswers,
  InteractionCancelData,
  InteractionClientOutcome,
  InteractionConnectionResolution,
  InteractionData,
  InteractionOutcome,
  InteractionPersistedPart,
  InteractionRequest,
  InteractionRequestWire,
  InteractionRouteLogger,
  MAX_RECENT_CREATED,
  MAX_SEGMENT_EVENTS,
  MemoryArtifactRecord,
  MemoryTurnStreamChannel,
  MemoryTurnStreamHarness,
  MemoryTurnStreamSocket,
  NoticeKind,
  NoticePersistedPart,
  ParseInteractionAnswersResult,
  ParseInteractionResult,
  ReconcileStaleDurableTurnLockOptions,
  RedactedRange,
  ReleaseInterruptedDurableTurnLockInput,
  ResolveInteractionConnectionArgs,
  RestoreDirectoryOptions,
  RestoreDirectoryResult,
  S3BlobStore,
  S3BlobStoreOptions,
  S3ClientLike,
  SandboxFsStat,
  SandboxHandle,
  SandboxSnapshotArtifact,
  SandboxSnapshotBundle,
  SandboxSnapshotDirectoryEntry,
  SandboxSnapshotEntry,
  SandboxSnapshotError,
  SandboxSnapshotErrorCode,
  SandboxSnapshotFileEntry,
  SandboxSnapshotPolicy,
  SegmentStore,
  SidecarAbortResult,
  SidecarInteractionsConnection,
  SidecarInteractionsError,
  SidecarInteractionsResult,
  SidecarSessionState,
  SnapshotBlobStore,
  SnapshotDiff,
  StaleTurnLockSandboxProbeResult,
  StaleTurnLockSessionProbeResult,
  TURN_LOCK_TTL_MS,
  TURN_STREAM_PATHS,
  TURN_STREAM_STORAGE_KEYS,
  TurnEventStore,
  TurnLockAcquireInput,
  TurnLockAcquireResult,
  TurnLockInterruptedReleaseInput,
  TurnLockReleaseInput,
  TurnLockRenewResult,
  TurnLockScope,
  TurnLockSeamArgs,
  TurnLockSeamResult,
  TurnSegment,
  TurnStatus,
  TurnStreamDO,
  TurnStreamDOOptions,
  TurnStreamDOState,
  TurnStreamEvent,
  TurnStreamNamespaceLike,
  TurnStreamSocket,
  TurnStreamStorage,
  TurnStreamStubLike,
  TurnStreamUpgradeAuthorization,
  VerifyBlobsResult,
  WORKSPACE_SANDBOX_HOST_EXHAUSTED,
  WORKSPACE_SANDBOX_MISSING,
  WORKSPACE_SANDBOX_RECOVERY_ACTIONS,
  WORKSPACE_SANDBOX_RECOVERY_CODES,
  WORKSPACE_SANDBOX_SNAPSHOT_MAX_AGE_MS,
  WORKSPACE_SANDBOX_UNRECOVERABLE,
  WorkspaceSandboxRecoveryAction,
  WorkspaceSandboxRecoveryCode,
  WorkspaceSandboxRecoveryDecision,
  WorkspaceSandboxRecoveryManager,
  WorkspaceSandboxRecoveryRequiredError,
  WorkspaceSandboxRecoveryState,
  WorkspaceSandboxRecoveryStore,
  WorkspaceSandboxSnapshot,
  WorkspaceSandboxSnapshotAssessment,
  WorkspaceSandboxSnapshotAvailability,
  WorkspaceSandboxSnapshotFreshness,
  abortSession,
  acquireDurableTurnLock,
  activeTurnLock,
  appendSegmentEvent,
  assessWorkspaceSandboxSnapshot,
  broadcastThreadCreated,
  broadcastTurnStreamEvent,
  broadcastWorkspaceActivity,
  canTransitionInteractionStatus,
  cancelStatusFor,
  captureDirectory,
  captureSandboxArtifacts,
  captureSandboxFiles,
  composerAnswerData,
  composerAnswerDeliveries,
  createDurableObjectTurnEventStore,
  createDurableTurnLock,
  createInteractionAnswerRoute,
  createMemoryTurnStreamHarness,
  createSegmentStore,
  createTurnLock,
  createTurnStreamUpgradeHandler,
  createWorkspaceSandboxRecoveryManager,
  dedupeQuestionInteractionsByContent,
  defaultSandboxSnapshotPolicy,
  diffSnapshots,
  fieldAcceptsFreeText,
  getSessionState,
  interactionFromWireRequest,
  interactionPartKey,
  interactionToPersistedPart,
  interruptedReleaseApplies,
  isEgressProxyRecoveryRequiredError,
  isRenderableInteractionKind,
  isSafeInteractionFieldKey,
  isTerminalInteractionStatus,
  isTerminalRunEvent,
  isTerminalSidecarState,
  isWorkspaceSandboxRecoveryAction,
  isWorkspaceSandboxRecoveryCode,
  isWorkspaceSandboxRecoveryState,
  isWorkspaceSandboxSnapshotRestoreError,
  listSessionInteractions,
  mapInteractionRespondFailure,
  noticePart,
  noticePartKey,
  openBlobStore,
  parseInteractionAnswers,
  parseInteractionCancel,
  parseInteractionRequest,
  persistedPartToInteraction,
  preferredWorkspaceSandboxRecoveryBoxKey,
  pruneStaleThreads,
  questionInteractionContentSignature,
  reconcileStaleDurableTurnLock,
  releaseDurableTurnLock,
  releaseInterruptedDurableTurnLock,
  renewDurableTurnLock,
  replayActiveSegment,
  resolveSandboxSnapshotPolicy,
  respondToSessionInteraction,
  restoreDirectory,
  restoreSandboxFiles,
  s3BlobStore,
  scopeIndexChannelKey,
  shouldRestoreWorkspaceSandboxRecovery,
  stampInteractionAnswers,
  threadChannelKey,
  turnEventStorageKey,
  turnLockChannelKey,
  turnLockMatchesRelease,
  turnStorageChannelKey,
  validateInteractionAnswerBody,
  workspaceChannelKey,
  workspaceSandboxRecoveryDiagnostic,
  workspaceSandboxRecoveryFromError,
  workspaceSandboxRecoveryMessage,
  workspaceSandboxRecoveryRecommendedActions,
}
