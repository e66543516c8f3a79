import assert from 'node:assert/strict'

import { SandboxSnapshotError } from 'turnkeep/snapshots'

/** For `assert.rejects`: a SandboxSnapshotError with this code, and a message that equals or matches this one. */
export const refusal = (code, message) => (error) => {
  assert.ok(error instanceof SandboxSnapshotError, error)
  assert.equal(error.name, 'SandboxSnapshotError')
  assert.equal(error.code, `SANDBOX_SNAPSHOT_${code}`)
  if (message instanceof RegExp) assert.match(error.message, message)
  else assert.equal(error.message, message)
  return true
}
