import type { PolicyInput } from '../binding.js'
import { native } from '../native.js'
import { checkBytes } from './bytes.js'
import { reviveSnapshotError } from './error.js'
import type { SandboxSnapshotPolicy } from './types.js'

type Predicate = (path: string, kind: 'file' | 'dir') => boolean

/** How the core puts a question to a policy's callbacks. */
export type Ask = (isInclude: boolean, path: string, isDir: boolean) => boolean

/** A resolved policy whose callbacks' results are checked. `exclude` is absent when it is the default one. */
export interface CompiledPolicy {
  native: PolicyInput
  exclude?: Predicate
  include?: Predicate
  /** Gives bytes that nobody else holds. */
  redact?: NonNullable<SandboxSnapshotPolicy['redact']>
}

/** Marks a default `exclude` with its workspace hash, so that the core can apply it without calling back. */
const DEFAULT_FOR = Symbol('default exclusions')
type Marked = Predicate & { [DEFAULT_FOR]?: { self: Predicate; hash: string | undefined } }

const hashText = (hash: unknown): string | undefined => (hash === undefined ? undefined : `${hash}`)

function defaultExclude(workspaceHash: string | undefined): Predicate {
  const hash = hashText(workspaceHash)
  const exclude: Marked = (path) => native.snapshotExcludesByDefault(path, hash)
  exclude[DEFAULT_FOR] = { self: exclude, hash }
  return exclude
}

/**
 * The policy used when none is given. It excludes `.git`, `node_modules` and names starting with `.env` at any depth,
 * and the files that TanStack's sandbox projects into a workspace.
 */
export function defaultSandboxSnapshotPolicy(workspaceHash?: string): SandboxSnapshotPolicy {
  return { workspaceHash, exclude: defaultExclude(workspaceHash) }
}

/** Completes a policy. The default exclusions stay unless it has an `exclude` of its own. */
export function resolveSandboxSnapshotPolicy(
  supplied: SandboxSnapshotPolicy | undefined,
  workspaceHash?: string,
): SandboxSnapshotPolicy {
  if (supplied === undefined) return defaultSandboxSnapshotPolicy(workspaceHash ?? undefined)
  const { include, exclude, redact, workspaceHash: ownHash } = supplied
  const hash = workspaceHash === undefined ? ownHash : workspaceHash
  const resolved: SandboxSnapshotPolicy = {}
  if (hash !== undefined) resolved.workspaceHash = hash
  if (include !== undefined) resolved.include = include
  resolved.exclude = exclude ?? defaultExclude(workspaceHash ?? ownHash)
  if (redact !== undefined) resolved.redact = redact
  return resolved
}

function refusePromise(name: string, result: unknown): void {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') return
  // Nobody else will handle its rejection.
  Promise.resolve(result).catch(() => {})
  throw new TypeError(`policy.${name} must not return a promise`)
}

/** Resolves a policy and wraps its callbacks. */
export function compilePolicy(supplied: SandboxSnapshotPolicy | undefined): CompiledPolicy {
  if (supplied === null || (supplied !== undefined && typeof supplied !== 'object'))
    throw new TypeError('policy must be an object')
  const policy = resolveSandboxSnapshotPolicy(supplied)
  for (const name of ['exclude', 'include', 'redact'] as const)
    if ((policy[name] || name === 'exclude') && typeof policy[name] !== 'function')
      throw new TypeError(`policy.${name} must be a function`)

  const checked =
    (name: 'include' | 'exclude'): Predicate =>
    (path, kind) => {
      const answer = policy[name]!(path, kind)
      refusePromise(name, answer)
      return Boolean(answer)
    }
  const redact: CompiledPolicy['redact'] = (input) => {
    const result = policy.redact!(input)
    refusePromise('redact', result)
    return new Uint8Array(checkBytes(result, 'policy.redact must return a Uint8Array'))
  }
  const mark = (policy.exclude as Marked)[DEFAULT_FOR]
  const hasExclude = mark?.self !== policy.exclude
  const hasInclude = Boolean(policy.include)
  return {
    native: { workspaceHash: hashText(policy.workspaceHash), defaultExcludeHash: mark?.hash, hasExclude, hasInclude },
    exclude: hasExclude ? checked('exclude') : undefined,
    include: hasInclude ? checked('include') : undefined,
    redact: policy.redact ? redact : undefined,
  }
}

/** Makes a call to the core that may consult `policy`. What a callback throws reaches the caller as it is. */
export function consult<T>(policy: CompiledPolicy | undefined, call: (ask: Ask) => T): T {
  let thrown: { error: unknown } | undefined
  const ask: Ask = (isInclude, path, isDir) => {
    try {
      if (!thrown) return (isInclude ? policy!.include! : policy!.exclude!)(path, isDir ? 'dir' : 'file')
    } catch (error) {
      thrown = { error }
    }
    return !isInclude
  }
  let result: T
  try {
    result = call(ask)
  } catch (error) {
    throw thrown ? thrown.error : reviveSnapshotError(error)
  }
  if (thrown) throw thrown.error
  return result
}
