export { diffSnapshots, type SnapshotDiff } from './diff.js'
export { SandboxSnapshotError, type SandboxSnapshotErrorCode } from './error.js'
export { defaultSandboxSnapshotPolicy, resolveSandboxSnapshotPolicy } from './policy.js'
export type * from './types.js'
