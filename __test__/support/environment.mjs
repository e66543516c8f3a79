import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** For a test's `skip` option: the WebAssembly build has no disk, database or threads. */
export const skipOnWasm = process.env.TURNKEEP_WASM === '1' && 'needs the native addon'

/** For a test's `skip` option. */
export const skipOnWindows = process.platform === 'win32' && 'needs POSIX files'

/** A new directory that goes away when the test ends. */
export function scratchDirectory(test) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'turnkeep-')))
  test.after(() => rmSync(path, { recursive: true, force: true }))
  return path
}
