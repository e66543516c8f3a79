import type { InteractionAnswerBodyValidation } from './answers.js'
import type { InteractionRequestWire } from './request-types.js'
import type { SidecarInteractionsConnection } from './sidecar-types.js'

/** Where the route reports failures. */
export type InteractionRouteLogger = Pick<Console, 'warn' | 'error'>

/**
 * The product's verdict on a request: a connection, a `response` of its own (such as a 401), or a code that says why
 * the sandbox is `unavailable`.
 */
export type InteractionConnectionResolution =
  | { ok: true; connection: SidecarInteractionsConnection }
  | { ok: false; response: Response }
  | { ok: false; unavailable: string }

/** What `resolveConnection` is given. */
export interface ResolveInteractionConnectionArgs {
  request: Request
  intent: 'list' | 'answer'
  /** For an answer, its parsed body, with the product's own properties. The request's body has been read. */
  body?: Record<string, unknown>
}

/** What the hooks know about an answer before it is sent. */
export interface BeforeInteractionAnswerArgs {
  request: Request
  /** The parsed body, with the product's own properties. */
  body: Record<string, unknown>
  answer: Extract<InteractionAnswerBodyValidation, { ok: true }>
  connection: SidecarInteractionsConnection
  /** Every ask that the sidecar listed. */
  outstanding: InteractionRequestWire[]
  /** Absent when the ask is no longer listed. */
  answeredRequest?: InteractionRequestWire
  /** The same question under other ids. They get the same answer. */
  duplicateRequests: InteractionRequestWire[]
}

/** What the `durable` hooks are given. */
export interface DurableInteractionRouteArgs extends BeforeInteractionAnswerArgs {
  /** Chosen by the client, and the same on each retry of one answer. */
  attemptKey: string
}

/** Records an answer in the product's store, so that a retry after a crash or a lost reply can be settled. */
export interface DurableInteractionRoutePersistence<TPrepared = unknown> {
  /** What the store promises. The route does not read it. */
  guarantee: 'reconciled' | 'best-effort'
  /** Runs before the answer is sent. The later hooks get its result as `prepared`. */
  prepare(args: DurableInteractionRouteArgs): TPrepared | Promise<TPrepared>
  /** Runs when the ask is not listed, or the sidecar did not take the answer. `settled` makes the reply a success. */
  reconcile(
    args: DurableInteractionRouteArgs & { prepared: TPrepared },
  ): { settled: boolean } | Promise<{ settled: boolean }>
  /** Runs once the sidecar has taken the answer, for the ask and for `duplicateIds`. */
  acknowledge(args: DurableInteractionRouteArgs & { prepared: TPrepared; duplicateIds: string[] }): void | Promise<void>
  /** Runs last, to store the final status and values. It may run again for the same attempt. */
  finalize(args: DurableInteractionRouteArgs & { prepared: TPrepared; duplicateIds: string[] }): void | Promise<void>
  /** Runs when the answer failed and did not settle, unless the ask is gone. What it throws is ignored. */
  fail?(args: DurableInteractionRouteArgs & { prepared: TPrepared; error: unknown }): void | Promise<void>
}

/** The product's part of the route. */
export interface InteractionAnswerRouteOptions {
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
export interface InteractionAnswerRoute {
  /** For GET: `{ interactions }`. When the sidecar fails, the list is empty and `unavailable` has a code. */
  list: (request: Request) => Promise<Response>
  /** For POST `{ id, outcome, data? }`: answers the ask and its duplicates, then checks that the turn is unblocked. */
  answer: (request: Request) => Promise<Response>
}
