import { native } from '../native.js'
import { acquireDurableTurnLock, releaseDurableTurnLock } from './lock-client.js'
import type { DurableTurnLock, TurnLockReleaseInput, TurnLockScope, TurnStreamNamespaceLike } from './types.js'

/** What a chat route knows of the turn that it is starting. The tenant is the workspace, and the session the thread. */
export interface TurnLockSeamArgs<TContext> {
  identity: { tenantId: string; sessionId: string }
  executionId: string
  context: TContext
  body: { turnId?: string }
}

/** A handle to release or renew the lock with, or the response that refuses the turn. */
export type TurnLockSeamResult = { acquired: true; handle?: unknown } | { acquired: false; response: Response }

/** How {@link createDurableTurnLock} locks a turn. */
export interface CreateDurableTurnLockOptions<TContext> {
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
  ): Promise<{ released: boolean; diagnostics?: Record<string, unknown> }>
  /** The response to a refused turn. Default: a 409 that describes the lock. */
  onRefused?(active: DurableTurnLock, diagnostics: Record<string, unknown> | undefined): Response
}

/** The `turnLock` of a chat route: `acquire` before a turn, and `release` its handle after. */
export function createDurableTurnLock<TContext>(options: CreateDurableTurnLockOptions<TContext>): {
  acquire(args: TurnLockSeamArgs<TContext>): Promise<TurnLockSeamResult>
  release(handle: unknown): Promise<void>
} {
  return {
    async acquire(args) {
      const holder = {
        workspaceId: args.identity.tenantId,
        threadId: args.identity.sessionId,
        scope: options.scopeOf(args),
        executionId: options.lockExecutionIdOf?.(args) ?? args.executionId,
      }
      const turnId = options.clientTurnIdOf ? options.clientTurnIdOf(args) : args.body.turnId
      const input = turnId ? { ...holder, turnId } : holder

      let result = await acquireDurableTurnLock(options.namespace, input)
      let diagnostics: Record<string, unknown> | undefined
      if (!result.acquired && options.reconcile) {
        const reconciled = await options.reconcile(args, result.active)
        diagnostics = reconciled.diagnostics
        if (reconciled.released) result = await acquireDurableTurnLock(options.namespace, input)
      }
      if (result.acquired) return { acquired: true, handle: { ...holder, lockId: result.lock.lockId } }
      return { acquired: false, response: (options.onRefused ?? turnInFlight)(result.active, diagnostics) }
    },
    async release(handle) {
      if (handle) await releaseDurableTurnLock(options.namespace, handle as TurnLockReleaseInput)
    },
  }
}

function turnInFlight(active: DurableTurnLock, diagnostics: Record<string, unknown> | undefined): Response {
  const [code, message] = native.turnInFlight(active.scope)
  const error = {
    code,
    message,
    threadId: active.threadId,
    executionId: active.executionId,
    turnId: active.turnId || undefined,
    lockStartedAt: active.startedAt,
    lockAgeMs: Date.now() - active.startedAt,
    diagnostics: diagnostics || undefined,
  }
  return Response.json({ error }, { status: 409 })
}
