import type { SnapshotRedactor, WorkspaceWalk } from '../../binding.js'
import { native } from '../../native.js'
import { createUploader, whileHolding } from '../blob-store.js'
import { awaitCore, callCore } from '../error.js'
import { readEntries } from '../manifest.js'
import { Pacer } from '../pacer.js'
import { type CompiledPolicy, compilePolicy, consult } from '../policy.js'
import { ByteBudget, forEachLimited } from '../pool.js'
import { seal } from '../seal.js'
import { compileSecrets } from '../secrets.js'
import type {
  SandboxHandle,
  SandboxSnapshotBundle,
  SandboxSnapshotEntry,
  SandboxSnapshotPolicy,
  SnapshotBlobStore,
} from '../types.js'
import { walkWorkspace } from './walk.js'
import { Workspace } from './workspace.js'

/** The size of the files being read, sealed and stored at any one time. */
const BYTES_IN_FLIGHT = 64 * 1024 * 1024

interface Capture {
  workspace: Workspace
  blobs: SnapshotBlobStore
  walk: WorkspaceWalk
  policy: CompiledPolicy
  redactor: SnapshotRedactor
  resolvedSecrets: Readonly<Record<string, string>>
}

async function capture({
  workspace,
  blobs,
  walk,
  policy,
  redactor,
  resolvedSecrets,
}: Capture): Promise<SandboxSnapshotEntry[]> {
  const pacer = new Pacer()
  const sealing = { pacer, redactor, ownsContent: policy.redact !== undefined }
  const budget = new ByteBudget(BYTES_IN_FLIGHT)
  const upload = createUploader(blobs)

  const captureFile = async (id: number, path: string): Promise<void> => {
    let content = await workspace.read(path)
    if (policy.redact) {
      // The callback may work in place. Unlike a Buffer's own `slice` this one copies, and it keeps the class.
      const bytes = Uint8Array.prototype.slice.call(content)
      content = policy.redact({ path: walk.path(id), bytes, resolvedSecrets })
    }
    const { key, bytes } = await seal(content, sealing)
    walk.recordFile(id, key, bytes.length)
    await upload(key, bytes)
  }
  await walkWorkspace({
    workspace,
    walk,
    policy,
    pacer,
    onFile: (id, path, size) => budget.spend(size, () => captureFile(id, path)),
    onDirectoryEnd: (id) => consult(policy, (ask) => walk.close(id, ask)),
  })

  for (const { command, first, count } of walk.linkCommands()) {
    const output = await workspace.exec(command)
    const links = callCore(() => walk.recordLinks(first, count, output))
    await forEachLimited(count, (index) => upload(links[index].key, new Uint8Array(links[index].target)), pacer)
  }
  return readEntries(await awaitCore(() => walk.finish()), pacer)
}

/**
 * Stores a workspace's files as content-addressed blobs, and gives the manifest, sorted by path.
 *
 * Each of `resolvedSecrets` is zeroed before hashing, in its encoded forms too. Executables and symlinks need a handle
 * whose `process.exec` runs a POSIX shell in the workspace.
 */
export async function captureSandboxFiles(
  handle: SandboxHandle,
  bundle: SandboxSnapshotBundle,
  suppliedPolicy?: SandboxSnapshotPolicy,
  resolvedSecrets: Readonly<Record<string, string>> = {},
): Promise<{ files: Array<SandboxSnapshotEntry> }> {
  const policy = compilePolicy(suppliedPolicy)
  const workspace = new Workspace(handle, bundle, 'capture')
  const { blobs } = bundle
  const redactor = await compileSecrets(resolvedSecrets)
  const walk = new native.WorkspaceWalk(workspace.root, policy.native, redactor)
  try {
    return {
      files: await whileHolding(blobs, () => capture({ workspace, blobs, walk, policy, redactor, resolvedSecrets })),
    }
  } finally {
    walk.free()
    redactor.free()
  }
}
