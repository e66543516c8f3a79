import type { TurnUnreachable } from '../binding.js'
import { native } from '../native.js'
import { releaseInterruptedDurableTurnLock } from './lock-client.js'
import { numeric } from './numbers.js'
import type { DurableTurnLock, TurnStreamNamespaceLike } from './types.js'

/** Whether a workspace's sandbox is there. `state` is the platform's own word, for the log. */
export type StaleTurnLockSandboxProbeResult =
  | { status: 'running' }
  | { status: 'absent' }
  | { status: 'not-running'; state?: string }

/** Whether a session's execution has ended. `diagnostics` is passed on to the result. */
export type StaleTurnLockSessionProbeResult =
  | { reachable: true; terminal: boolean; diagnostics?: Record<string, unknown> }
  | { reachable: false; reason?: string }

/** The lock in question, and how to find out whether its turn is alive. */
export interface ReconcileStaleDurableTurnLockOptions {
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

type Diagnostics = Record<string, unknown>

type Finding =
  | { unreachable: TurnUnreachable; details: Diagnostics }
  | { unreachable?: undefined; terminal: boolean; details: Diagnostics }

const { TurnUnreachable: Unreachable } = native

/**
 * Frees a lock whose turn has ended, or whose sandbox cannot be reached, once it is past its grace period.
 * A turn that is running keeps its lock, and so does one that takes the lock while the probes are out.
 */
export async function reconcileStaleDurableTurnLock(
  options: ReconcileStaleDurableTurnLockOptions,
): Promise<{ released: boolean; diagnostics: Record<string, unknown> }> {
  const { namespace, workspaceId, active, context } = options
  const { threadId, scope, turnId, startedAt } = active
  const observedAt = (options.now ?? Date.now)()
  const lockAgeMs = observedAt - startedAt
  const release = (): Promise<boolean> =>
    releaseInterruptedDurableTurnLock(namespace, { workspaceId, threadId, scope, turnId, interruptedAt: observedAt })
  const log = (message: string | undefined, meta: Diagnostics): void => {
    if (message !== undefined) (options.log ?? console.warn)(message, { ...context, ...meta })
  }

  const finding = await probe(options)
  if (finding.unreachable !== undefined) {
    const verdict = native.turnJudgeStaleLock(finding.unreachable, lockAgeMs, numeric(options.graceMs))
    const { unreachableReason, withheld } = verdict
    const forceReleaseGraceMs = options.graceMs ?? verdict.graceMs
    const facts = { unreachableReason, ...finding.details, sandboxReachable: false, lockAgeMs, forceReleaseGraceMs }
    if (withheld) {
      log(verdict.log, facts)
      return { released: false, diagnostics: { ...facts, forceReleaseWithheld: withheld } }
    }
    const released = await release()
    log(verdict.log, { ...facts, released })
    return { released, diagnostics: { ...facts, forceReleased: released } }
  }

  const session = { sandboxReachable: true, sessionTerminal: finding.terminal, ...finding.details }
  if (!finding.terminal) return { released: false, diagnostics: session }
  const verdict = native.turnJudgeStaleLock(undefined, lockAgeMs, numeric(options.terminalGraceMs))
  const facts = { ...session, lockAgeMs, terminalReleaseGraceMs: options.terminalGraceMs ?? verdict.graceMs }
  if (verdict.withheld) {
    const diagnostics = { ...facts, terminalReleaseWithheld: verdict.withheld }
    log(verdict.log, diagnostics)
    return { released: false, diagnostics }
  }
  const released = await release()
  return { released, diagnostics: { ...facts, released, observedAt } }
}

async function probe(options: ReconcileStaleDurableTurnLockOptions): Promise<Finding> {
  // A missing probe would otherwise throw below, pass for an unreachable sandbox, and free a live turn's lock.
  if (typeof options.probeSandbox !== 'function') throw new TypeError('probeSandbox must be a function')
  let sandbox: StaleTurnLockSandboxProbeResult
  try {
    sandbox = await options.probeSandbox()
  } catch (error) {
    return failed(Unreachable.SandboxProbeFailed, error)
  }
  if (sandbox.status === 'absent') return { unreachable: Unreachable.SandboxAbsent, details: {} }
  if (sandbox.status !== 'running') {
    const hasState = sandbox.status === 'not-running' && sandbox.state !== undefined
    return { unreachable: Unreachable.SandboxNotRunning, details: hasState ? { sandboxState: sandbox.state } : {} }
  }

  if (typeof options.probeSession !== 'function') throw new TypeError('probeSession must be a function')
  let session: StaleTurnLockSessionProbeResult
  try {
    session = await options.probeSession()
  } catch (error) {
    return failed(Unreachable.SessionProbeFailed, error)
  }
  if (session.reachable) return { terminal: session.terminal, details: session.diagnostics ?? {} }
  const details = session.reason === undefined ? {} : { sessionProbeError: session.reason }
  return { unreachable: Unreachable.SessionUnreachable, details }
}

function failed(unreachable: TurnUnreachable, error: unknown): Finding {
  const isError = error instanceof Error || Object.prototype.toString.call(error) === '[object Error]'
  return { unreachable, details: { unreachableDetail: isError ? (error as Error).message : String(error) } }
}
