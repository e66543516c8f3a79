import type { InteractionRouteLogger } from './route-types.js'
import type { SidecarInteractionsError } from './sidecar-types.js'

/** `held` stands for the error that the driver holds, and `ask` for the session and the ask. */
export type Log = { level: 'warn' | 'error'; message: string; detail: 'held' | 'ask' | SidecarInteractionsError }

/** Where the answered ask and its duplicates stand in the first list. */
export type Positions = { answered?: number; duplicates: number[] }

export type ReplyStep = { action: 'reply'; status: number; body: string; log?: Log }

export type HookStep = { log?: Log } & (
  | ({ action: 'beforeAnswer' | 'prepare' } & Positions)
  | { action: 'reconcile' | 'finalize' }
  | { action: 'fail'; error: SidecarInteractionsError }
  | { action: 'acknowledge'; duplicateIds: string[] }
)

/** What the core asks for next. Its `log` is written first. */
export type Step =
  | ReplyStep
  | HookStep
  | { action: 'connect'; attemptKey: string; log?: Log }
  | { action: 'list' | 'respond'; log?: Log }
  | { action: 'respondToDuplicate'; id: string; log?: Log }

export function writeLog(logger: InteractionRouteLogger, log: Log | undefined, held: unknown): void {
  if (log) logger[log.level](log.message, typeof log.detail === 'string' ? held : log.detail)
}

export function jsonResponse(body: string, status: number): Response {
  return new Response(body, { status, headers: [['content-type', 'application/json']] })
}

/** Carries out a reply that the core gave outside a flow. */
export function reply(step: ReplyStep, logger: InteractionRouteLogger, held?: unknown): Response {
  writeLog(logger, step.log, held)
  return jsonResponse(step.body, step.status)
}
