import { requireNative } from '../../errors.js'
import { callCore } from '../error.js'
import { readEntries } from '../manifest.js'
import { copyArray, expectType } from './checks.js'
import { runJob } from './job.js'
import type { CaptureDirectoryOptions, DirectorySnapshot } from './types.js'

/**
 * Snapshots a directory into a blob store, with secrets zeroed. It changes nothing in `dir`, follows no symlink, and
 * reads only the files that have changed since the last capture.
 */
export async function captureDirectory(dir: string, options: CaptureDirectoryOptions): Promise<DirectorySnapshot> {
  requireNative('captureDirectory')
  expectType(options, 'object', 'options')
  const { ignore = [], gitignore = false } = options
  const patterns = copyArray(ignore, 'ignore')
  for (const pattern of patterns) expectType(pattern, 'string', 'Each pattern in ignore')
  expectType(gitignore, 'boolean', 'gitignore')

  return runJob<DirectorySnapshot>(dir, options, {
    needs: ['head', 'put'],
    start: (job) => callCore(() => job.capture(patterns, gitignore)),
    async complete(job, snapshot, pacer) {
      snapshot.files = await readEntries(job.entries(), pacer)
    },
  })
}
