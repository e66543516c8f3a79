import { native } from '../native.js'
import { callCore } from './error.js'
import { loadManifestSync } from './manifest.js'
import type { SandboxSnapshotEntry } from './types.js'

/** The paths that differ between two snapshots, each list sorted by UTF-8 bytes. */
export interface SnapshotDiff {
  added: string[]
  /** In content, mode or kind. */
  changed: string[]
  removed: string[]
}

/** Compares two snapshots by their manifests, reading no blob. A directory that only filled or emptied is not listed. */
export function diffSnapshots(
  before: { files: ReadonlyArray<SandboxSnapshotEntry> },
  after: { files: ReadonlyArray<SandboxSnapshotEntry> },
): SnapshotDiff {
  const older = loadManifestSync(before?.files)
  try {
    const newer = loadManifestSync(after?.files)
    const lists = callCore(() => native.diffSnapshotManifests(older, newer))
    const [added, changed, removed] = lists.map((paths) => (paths === '' ? [] : paths.split('\0')))
    return { added, changed, removed }
  } finally {
    older.free()
  }
}
