// A directory plays the sandbox. Its latest checkpoint is kept beside it, as JSON.
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'

import { captureDirectory, diffSnapshots, openBlobStore, restoreDirectory } from 'turnkeep/snapshots'

export const secrets = { DEPLOY_TOKEN: 'chat-example-token-91c4e07d' }

export async function openWorkspace(dataDirectory) {
  const directory = join(dataDirectory, 'workspace')
  const statePath = join(dataDirectory, 'sandbox.json')
  await mkdir(directory, { recursive: true })
  const blobs = await openBlobStore(join(dataDirectory, 'blobs'))

  let state
  async function save(changes) {
    state = { ...state, ...changes }
    await writeFile(`${statePath}.new`, JSON.stringify(state))
    await rename(`${statePath}.new`, statePath)
  }
  await save(existsSync(statePath) ? JSON.parse(await readFile(statePath)) : { sandboxId: randomUUID() })

  return {
    directory,
    describe: () => state,

    async checkpoint() {
      const captured = await captureDirectory(directory, { blobs, secrets })
      const { added, changed } = diffSnapshots(state.snapshot ?? { files: [] }, captured)
      await save({ snapshot: { ...captured, fromSandboxId: state.sandboxId, createdAt: new Date().toISOString() } })
      return { paths: [...added, ...changed], redacted: captured.redacted.map((range) => range.secret) }
    },

    async replace() {
      await rm(directory, { recursive: true })
      await mkdir(directory)
      const result = state.snapshot && (await restoreDirectory(directory, state.snapshot, { blobs, secrets }))
      await save({ sandboxId: randomUUID() })
      return { sandboxId: state.sandboxId, restored: result?.written ?? [] }
    },
  }
}
