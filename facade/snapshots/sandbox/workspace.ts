import type { CommandOutput } from '../../binding.js'
import { native } from '../../native.js'
import { checkBytes } from '../bytes.js'
import { callCore, reviveSnapshotError } from '../error.js'
import type { SandboxHandle, SandboxSnapshotBundle } from '../types.js'

/** A handle, and the place of the workspace in it. */
export class Workspace {
  readonly fs: SandboxHandle['fs']
  readonly root: string
  /** What comes before a manifest's path in the handle's. */
  readonly prefix: string
  readonly #handle: SandboxHandle
  readonly #givenRoot: string
  #firstProbe: Promise<void> | undefined

  constructor(handle: SandboxHandle, bundle: SandboxSnapshotBundle, job: 'capture' | 'restore') {
    this.#handle = handle
    this.fs = handle.fs
    const hasLstat = Boolean(this.fs.lstat)
    const givenRoot = bundle.workspaceRoot
    if (givenRoot != null && typeof givenRoot !== 'string') throw new TypeError('workspaceRoot must be a string')
    const { path, prefix } = callCore(() => native.openWorkspace(givenRoot, hasLstat, job === 'restore'))
    this.root = path
    this.prefix = prefix
    this.#givenRoot = givenRoot ?? path
  }

  async checkRoot(): Promise<void> {
    let type = (await this.fs.lstat!(this.root))?.type
    // A final slash asks for a symlink to be followed.
    if (type === 'symlink' && this.#givenRoot !== this.root) type = (await this.fs.lstat!(this.#givenRoot))?.type
    callCore(() => native.checkWorkspaceType(type))
  }

  async read(path: string): Promise<Uint8Array> {
    return checkBytes(await this.fs.readBytes(path), 'fs.readBytes must give a Uint8Array')
  }

  async exec(command: string): Promise<CommandOutput> {
    const { exitCode, stdout, stderr } = await this.#handle.process!.exec(command, { cwd: this.root })
    return { exitCode: Number(exitCode), stdout: `${stdout ?? ''}`, stderr: `${stderr ?? ''}` }
  }

  /** Runs a command that must succeed. */
  async run(command: string): Promise<void> {
    const output = await this.exec(command)
    callCore(() => native.checkCommandOutput(output))
  }

  /**
   * Whether a probe succeeds. If not, `refuse` may throw. An `exec` that is absent, or that throws, is how some handles
   * say that they have no shell, so such an error becomes the refusal's `cause`.
   */
  probe(command: string, refuse: () => void): Promise<boolean> {
    return passes(this.run(command), refuse)
  }

  /** Like {@link probe}, but only the first command is made and run. */
  probeOnce(command: () => string, refuse: () => void): Promise<boolean> {
    return passes((this.#firstProbe ??= this.run(command())), refuse)
  }
}

async function passes(probe: Promise<void>, refuse: () => void): Promise<boolean> {
  try {
    await probe
    return true
  } catch (cause) {
    try {
      refuse()
      return false
    } catch (refusal) {
      throw Object.assign(reviveSnapshotError(refusal), { cause })
    }
  }
}
