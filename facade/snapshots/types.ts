/** A file or a symlink in a snapshot. */
export interface SandboxSnapshotFileEntry {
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
export interface SandboxSnapshotDirectoryEntry {
  path: string
  kind: 'dir'
}

/** One item of a snapshot's `files`. */
export type SandboxSnapshotEntry = SandboxSnapshotFileEntry | SandboxSnapshotDirectoryEntry

/** An artifact as a snapshot keeps it: redacted, and stored under its digest. */
export interface SandboxSnapshotArtifact {
  artifactId: string
  name: string
  mimeType: string
  size: number
  blobKey: string
  createdAt: number
}

/** An artifact as the app's artifact store lists it. */
export interface MemoryArtifactRecord {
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
export type SandboxFsStat =
  | { type: 'file'; mode: number; size: number }
  | { type: 'dir'; mode: number }
  | { type: 'symlink'; mode: number }
  | { type: 'other'; mode: number }

/** The part of a sandbox that snapshots use. Any TanStack sandbox handle is one. */
export interface SandboxHandle {
  readonly fs: {
    readBytes: (path: string) => Promise<Uint8Array>
    write: (path: string, data: Uint8Array) => Promise<void>
    list: (path: string) => Promise<Array<{ name: string; path: string; type: 'file' | 'dir' }>>
    mkdir: (path: string) => Promise<void>
    /** Removes a file, or a directory with all that it holds. */
    remove: (path: string) => Promise<void>
    /** Required by snapshots. It does not follow symlinks, and gives `undefined` for a missing path. */
    lstat?: (path: string) => Promise<SandboxFsStat | undefined>
  }
  /** Used only for symlinks and file modes. */
  readonly process?: {
    exec: (command: string, options?: { cwd?: string }) => Promise<{ stdout: string; stderr: string; exitCode: number }>
  }
}

/** Where blobs are kept. An R2 bucket is one. */
export type SnapshotBlobStore = {
  /** `null` for a missing blob. */
  get: (key: string) => Promise<{ arrayBuffer: () => Promise<ArrayBuffer> } | null>
  /** Anything truthy if the blob exists. */
  head: (key: string) => Promise<unknown>
  put: (key: string, body: Uint8Array) => Promise<unknown>
}

/** Chooses what a snapshot holds. Every callback is synchronous, and sees a symlink as a file. */
export interface SandboxSnapshotPolicy {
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
export interface SandboxSnapshotBundle {
  blobs: SnapshotBlobStore
  /** The workspace's path as the handle knows it. `/workspace` by default. */
  workspaceRoot?: string
  /** Required by {@link captureSandboxArtifacts}. */
  artifacts?: { listForThread: (threadId: string) => Promise<ReadonlyArray<MemoryArtifactRecord>> }
  /** Gives the key of an artifact's bytes, in place of the record's own. */
  resolveArtifactBlobKey?: (record: MemoryArtifactRecord) => string
}
