import type { SandboxSnapshotEntry, SandboxSnapshotPolicy, SnapshotBlobStore } from '../types.js'

/** A range of a file that was zeroed because it held a secret. */
export interface RedactedRange {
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
export interface DirectorySnapshot {
  version: 1
  /** Files, symlinks and empty directories, sorted by path. */
  files: SandboxSnapshotEntry[]
  redacted: RedactedRange[]
  /** The capture's `ignore` patterns. */
  ignore?: string[]
  /** The patterns of each `.gitignore`, if the capture heeded them. */
  gitignore?: Array<{ dir: string; patterns: string[] }>
  /** The capture had a custom policy, so a restore needs one too. */
  customPolicy?: boolean
}

/** How far a phase has come. Each phase is reported at its start, about 20 times a second, and at its end. */
export interface DirectoryProgress {
  /** A capture goes through `scan` and `store`; a restore through `scan`, `compare`, `verify` and `write`. */
  phase: 'scan' | 'store' | 'compare' | 'verify' | 'write'
  files: number
  /** The files that this phase works on. A scan gives those that it has found so far. */
  totalFiles: number
  bytes: number
  totalBytes: number
}

/** The options that a capture and a restore share. */
export interface DirectoryOptions {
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

export interface CaptureDirectoryOptions extends DirectoryOptions {
  /** Further paths to leave out, as the lines of a `.gitignore` at the top of the directory. */
  ignore?: readonly string[]
  /** Also leaves out what the `.gitignore` files in the directory cover. */
  gitignore?: boolean
}

export interface RestoreDirectoryOptions extends DirectoryOptions {
  /** Makes every check, and reports what would change, but changes nothing. */
  dryRun?: boolean
}

/** What a restore did. Each list is sorted by path. */
export interface RestoreDirectoryResult {
  /** The files, symlinks and empty directories that were created or changed. */
  written: string[]
  /** All that was removed, directories and their contents included. */
  removed: string[]
  /** The ranges that are still zero, for want of a secret of that name and length. */
  unfilled: RedactedRange[]
}

export interface CollectGarbageOptions {
  /** Every snapshot that must stay restorable. Artifact blobs are collected only if each one lists `artifacts`. */
  keep: ReadonlyArray<{
    files: ReadonlyArray<SandboxSnapshotEntry>
    artifacts?: ReadonlyArray<{ blobKey: string }>
  }>
  /** Blobs written or reused this recently stay. An hour by default. */
  graceMs?: number
  /** Reports what would be removed, and removes nothing. */
  dryRun?: boolean
}

export interface CollectGarbageResult {
  removedBlobs: number
  /** What the removed blobs took up on disk. */
  removedBytes: number
  keptBlobs: number
}

export interface VerifyBlobsResult {
  ok: boolean
  /** How many blobs were read. */
  blobs: number
  /** The keys of the blobs that are damaged. The next capture that has their content stores it again. */
  corrupt: string[]
  /** Index records that cannot be read. The blob of each is missing, unless it has been stored again. */
  damagedRecords: number
}

/** A blob store in a directory, which any number of processes may use at once. */
export interface EmbeddedBlobStore {
  /** `null` for a missing blob. Rejects with `SANDBOX_SNAPSHOT_INVALID_BLOB` for a damaged one. */
  get: (key: string) => Promise<{ size: number; arrayBuffer: () => Promise<ArrayBuffer> } | null>
  /** `null` for a missing blob. Finding a blob counts as reusing it. */
  head: (key: string) => Promise<{ size: number } | null>
  /** Resolves once the blob is flushed to disk. A content-addressed key must match `body`. */
  put: (key: string, body: Uint8Array) => Promise<void>
  /** Reads every blob, and checks it against its SHA-256. */
  verify: () => Promise<VerifyBlobsResult>
  /** Removes the content-addressed blobs that no snapshot in `keep`, and no running capture, needs. */
  collectGarbage: (options: CollectGarbageOptions) => Promise<CollectGarbageResult>
  /** Waits for running calls, frees the store's memory and refuses later calls. Nothing is lost without it. */
  close: () => Promise<void>
}
