import { requireNative } from '../../errors.js'
import { callCore } from '../error.js'
import { loadManifest } from '../manifest.js'
import { Pacer } from '../pacer.js'
import type { SandboxSnapshotEntry } from '../types.js'
import { copyArray, expectType } from './checks.js'
import { runJob } from './job.js'
import type { DirectorySnapshot, RestoreDirectoryOptions, RestoreDirectoryResult } from './types.js'

const PAGE_RANGES = 2048

/**
 * Makes `dir` match a snapshot, and creates it if it is missing. It first verifies the blobs that it needs, changes
 * only what differs, and leaves excluded and ignored paths alone. After a crash, run it again.
 */
export async function restoreDirectory(
  dir: string,
  snapshot: DirectorySnapshot | { files: ReadonlyArray<SandboxSnapshotEntry> },
  options: RestoreDirectoryOptions,
): Promise<RestoreDirectoryResult> {
  requireNative('restoreDirectory')
  expectType(snapshot, 'object', 'snapshot')
  expectType(options, 'object', 'options')
  const { version, files, redacted = [], ignore, gitignore, customPolicy } = snapshot as DirectorySnapshot
  const { dryRun = false } = options
  expectType(dryRun, 'boolean', 'dryRun')
  const settings = JSON.stringify({ version, ignore, gitignore, customPolicy })
  const ranges = copyArray(redacted, "A snapshot's redacted")

  return runJob<RestoreDirectoryResult>(dir, options, {
    needs: ['get'],
    start: (job) => callCore(() => job.restore(settings, dryRun)),
    async feed(job, policy) {
      const pacer = new Pacer()
      for (let start = 0; start < ranges.length; start += PAGE_RANGES) {
        job.addRedacted(JSON.stringify(ranges.slice(start, start + PAGE_RANGES)))
        if (pacer.isDue) await pacer.rest()
      }
      const manifest = await loadManifest(files, policy, pacer)
      callCore(() => job.addManifest(manifest))
    },
  })
}
