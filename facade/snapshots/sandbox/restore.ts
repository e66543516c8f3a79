import type { RestoreBlob, RestoreChange, WorkspaceRestore } from '../../binding.js'
import { native } from '../../native.js'
import { fetchBlob, whileHolding } from '../blob-store.js'
import type { DirectorySnapshot } from '../directory/types.js'
import { awaitCore, callCore } from '../error.js'
import { loadManifest } from '../manifest.js'
import { Pacer } from '../pacer.js'
import { compilePolicy } from '../policy.js'
import { ByteBudget, forEachLimited } from '../pool.js'
import { seal } from '../seal.js'
import type {
  SandboxHandle,
  SandboxSnapshotBundle,
  SandboxSnapshotEntry,
  SandboxSnapshotPolicy,
  SnapshotBlobStore,
} from '../types.js'
import { walkWorkspace } from './walk.js'
import { Workspace } from './workspace.js'

/** The size of the blobs being fetched or compared at any one time, besides those that the plan keeps. */
const BYTES_IN_FLIGHT = 8 * 1024 * 1024

type Write = Extract<RestoreChange, { type: 'Write' }>

/** Carries out a plan. */
class Restorer {
  readonly #workspace: Workspace
  readonly #store: SnapshotBlobStore
  readonly #plan: WorkspaceRestore
  readonly #sealing: { pacer: Pacer }
  readonly #budget = new ByteBudget(BYTES_IN_FLIGHT)
  readonly #blobs: Array<RestoreBlob & { bytes?: Uint8Array }> = []
  #usesShell = false

  constructor(workspace: Workspace, store: SnapshotBlobStore, plan: WorkspaceRestore, pacer: Pacer) {
    this.#workspace = workspace
    this.#store = store
    this.#plan = plan
    this.#sealing = { pacer }
  }

  async run(probe: string): Promise<void> {
    const plan = this.#plan
    const { pacer } = this.#sealing
    this.#usesShell =
      plan.runsCommands() &&
      (await this.#workspace.probeOnce(
        () => probe,
        () => plan.checkWithoutShell(),
      ))
    await forEachLimited(plan.blobCount(), (index) => this.#verify(index), pacer)
    const stages = callCore(() => plan.stages())
    this.#usesShell &&= await this.#confirmSharedTree()
    for (const [stage, count] of stages.entries())
      if (count > 0) await forEachLimited(count, (index) => this.#apply(plan.change(stage, index)), pacer)
  }

  /** Looking cannot tell two empty trees apart, and commands are about to change this one. */
  async #confirmSharedTree(): Promise<boolean> {
    const { fs, prefix } = this.#workspace
    const name = `.turnkeep-probe-${crypto.getRandomValues(new Uint32Array(2)).join('-')}`
    await fs.mkdir(prefix + name)
    try {
      return await this.#workspace.probe(native.probeForDirectory(name), () => this.#plan.checkWithoutShell())
    } finally {
      await fs.remove(prefix + name)
    }
  }

  async #verify(index: number): Promise<void> {
    const blob = (this.#blobs[index] = this.#plan.blob(index))
    if (blob.isKept) this.#blobs[index].bytes = await this.#fetch(index)
    else await this.#budget.spend(blob.size, () => this.#fetch(index))
  }

  async #fetch(index: number): Promise<Uint8Array> {
    const { key, neededBytes } = this.#blobs[index]
    const bytes = await fetchBlob(this.#store, key)
    const foundKey = bytes && (await seal(bytes, this.#sealing)).key
    const needed = neededBytes > 0 ? bytes?.subarray(0, neededBytes) : undefined
    callCore(() => this.#plan.verify(index, foundKey, bytes?.length ?? 0, needed))
    return bytes!
  }

  #apply(change: RestoreChange): Promise<void> | undefined {
    const { fs, prefix } = this.#workspace
    switch (change.type) {
      case 'Remove':
        return fs.remove(prefix + change.path)
      case 'Mkdir':
        return fs.mkdir(prefix + change.path)
      case 'Run':
        return this.#usesShell ? this.#workspace.run(change.command) : undefined
      case 'Write': {
        const { isKept, size } = this.#blobs[change.blob]
        return isKept ? this.#write(change) : this.#budget.spend(size, () => this.#write(change))
      }
    }
  }

  async #write(change: Write): Promise<void> {
    const { fs, prefix } = this.#workspace
    const path = prefix + change.path
    const blob = this.#blobs[change.blob]
    if (change.mayMatch && (await this.#holds(path, blob.key))) return
    const bytes = blob.bytes ?? (await this.#fetch(change.blob))
    if (change.removeFirst) await fs.remove(path)
    await fs.write(path, bytes)
  }

  async #holds(path: string, key: string): Promise<boolean> {
    try {
      return (await seal(await this.#workspace.read(path), this.#sealing)).key === key
    } catch {
      // The read only saves a write. A file that cannot be read may still be replaced.
      return false
    }
  }
}

/**
 * Makes a workspace match a snapshot, and leaves alone whatever the policy hides.
 *
 * The manifest, the workspace and every blob are checked before anything changes. Nothing else may write to the
 * workspace meanwhile.
 */
export async function restoreSandboxFiles(
  handle: SandboxHandle,
  bundle: SandboxSnapshotBundle,
  snapshot: { files: ReadonlyArray<SandboxSnapshotEntry> },
  suppliedPolicy?: SandboxSnapshotPolicy,
): Promise<void> {
  const policy = compilePolicy(suppliedPolicy)
  const workspace = new Workspace(handle, bundle, 'restore')
  const { blobs } = bundle
  const pacer = new Pacer()
  const manifest = await loadManifest(snapshot?.files, policy, pacer)
  const { ignore, gitignore, customPolicy }: Partial<DirectorySnapshot> = snapshot as object
  const hasOtherRules = Boolean(ignore?.length || gitignore || (customPolicy && !suppliedPolicy))
  const walk = new native.WorkspaceWalk(workspace.root, policy.native)
  let plan: WorkspaceRestore | undefined
  try {
    await walkWorkspace({ workspace, walk, policy, pacer })
    const probe = walk.probe()
    plan = await awaitCore(() => native.planWorkspaceRestore(manifest, walk, hasOtherRules))
    const restorer = new Restorer(workspace, blobs, plan, pacer)
    await whileHolding(blobs, () => restorer.run(probe))
  } finally {
    plan?.free()
    walk.free()
    manifest.free()
  }
}
