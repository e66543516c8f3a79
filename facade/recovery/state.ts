import { callReviving } from '../errors.js'
import { native } from '../native.js'
import { isObject } from '../shapes.js'
import { constants } from './constants.js'
import type {
  WorkspaceSandboxRecoveryAction,
  WorkspaceSandboxRecoveryCode,
  WorkspaceSandboxRecoveryState,
  WorkspaceSandboxSnapshot,
  WorkspaceSandboxSnapshotAssessment,
} from './types.js'

/** A snapshot is fresh when it was taken from `sandboxId` within the last 24 hours. */
export function assessWorkspaceSandboxSnapshot(
  snapshot: WorkspaceSandboxSnapshot | undefined,
  sandboxId: string,
  now: number = Date.now(),
): WorkspaceSandboxSnapshotAssessment {
  const createdAt = snapshot ? Date.parse(snapshot.createdAt) : NaN
  const verdict = native.assessSnapshot(!!snapshot, snapshot?.fromSandboxId, sandboxId, createdAt, Number(now))
  const availability = constants.availabilities[verdict]
  const freshness = constants.freshnesses[verdict]
  return (
    snapshot ? { availability, freshness, snapshot } : { availability, freshness }
  ) as WorkspaceSandboxSnapshotAssessment
}

/** Whether a value names an action. */
export function isWorkspaceSandboxRecoveryAction(value: unknown): value is WorkspaceSandboxRecoveryAction {
  return native.isRecoveryAction(value)
}

/** Whether a value names a cause. */
export function isWorkspaceSandboxRecoveryCode(value: unknown): value is WorkspaceSandboxRecoveryCode {
  return native.isRecoveryCode(value)
}

/** Whether a value, such as one read from storage, has a recovery's required fields. */
export function isWorkspaceSandboxRecoveryState(value: unknown): value is WorkspaceSandboxRecoveryState {
  if (!isObject(value)) return false
  const { code, action, sandboxId, detectedAt, snapshot } = value
  return (
    isObject(snapshot) &&
    native.isRecoveryState(code, action, sandboxId, detectedAt, snapshot.availability, snapshot.freshness)
  )
}

/** A few sentences for the person whose chat is waiting. */
export function workspaceSandboxRecoveryMessage(recovery: WorkspaceSandboxRecoveryState): string {
  return callReviving(native.recoveryMessage, recovery.code, recovery.action, recovery.snapshot?.availability)
}

/** What that person can do next. */
export function workspaceSandboxRecoveryRecommendedActions(recovery: WorkspaceSandboxRecoveryState): string[] {
  return [callReviving(native.recoveryRecommendedAction, recovery.code, recovery.action)]
}

const diagnosticPaths = constants.diagnosticPaths.map((path) => path.split('.'))

/** The fields of a recovery that are safe to log, flattened. */
export function workspaceSandboxRecoveryDiagnostic(
  recovery: WorkspaceSandboxRecoveryState,
): Record<string, string | undefined> {
  const diagnostic: Record<string, string | undefined> = {}
  constants.diagnosticKeys.forEach((key, index) => {
    let value: unknown = recovery
    for (const step of diagnosticPaths[index]) value = (value as Record<string, unknown>)[step]
    diagnostic[key] = value as string | undefined
  })
  return diagnostic
}

/** The replacement's box key, once a replacement has started. Until then, provision with the workspace's own. */
export function preferredWorkspaceSandboxRecoveryBoxKey(
  recovery: WorkspaceSandboxRecoveryState | undefined,
): string | undefined {
  const boxKey = recovery?.replacementBoxKey
  return callReviving(native.usesReplacementBoxKey, recovery?.action, boxKey) ? boxKey : undefined
}

/** Whether to start the replacement from the old sandbox's snapshot. */
export function shouldRestoreWorkspaceSandboxRecovery(recovery: WorkspaceSandboxRecoveryState | undefined): boolean {
  if (!recovery) return false
  const { code, action, replacementBoxKey, snapshot } = recovery
  return callReviving(native.shouldRestoreRecovery, code, action, replacementBoxKey, snapshot?.availability)
}
