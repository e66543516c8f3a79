import type { WorkspaceWalk } from '../../binding.js'
import { native } from '../../native.js'
import type { Pacer } from '../pacer.js'
import { type CompiledPolicy, consult } from '../policy.js'
import { CALLS_AT_ONCE } from '../pool.js'
import type { SandboxHandle } from '../types.js'
import type { Workspace } from './workspace.js'

type Listing = Awaited<ReturnType<SandboxHandle['fs']['list']>>

/** A position in a listing. The one past the last item stands for the end of the directory. */
interface Place {
  directory: Directory
  index: number
}

interface Directory {
  id: number
  /** Absent for the workspace itself. */
  place?: Place
  listing: Listing
  /** How many of its items have been started, and how many are not done with. */
  started: number
  unfinished: number
}

/** What a walk is for. */
export interface Visitor {
  workspace: Workspace
  walk: WorkspaceWalk
  policy: CompiledPolicy
  pacer: Pacer
  onFile?: (id: number, path: string, size: number) => Promise<void>
  /** Called once everything in a directory is done with. */
  onDirectoryEnd?: (id: number) => void
}

function route(place: Place): number[] {
  const indexes: number[] = []
  for (let at: Place | undefined = place; at; at = at.directory.place) indexes.push(at.index)
  return indexes.reverse()
}

/** Whether a walk that made one call at a time would reach `left` before `right`. */
function precedes(left: number[], right: number[]): boolean {
  const fork = left.findIndex((index, depth) => index !== right[depth])
  return fork !== -1 && left[fork] < right[fork]
}

/**
 * Visits a tree several entries at a time, deepest first. After a failure it goes on only with what comes earlier in
 * the tree, so the error that it reports does not depend on timing.
 */
class Traversal {
  readonly #visitor: Visitor
  /** The directories that have items left to start. */
  readonly #open: Directory[] = []
  #running = 0
  #failure: { route: number[]; error: unknown } | undefined
  #onIdle: () => void = () => {}

  constructor(visitor: Visitor) {
    this.#visitor = visitor
  }

  async run(): Promise<void> {
    const listing = await this.#list(this.#visitor.workspace.root)
    if (listing.length === 0) return
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve
      this.#enter(0, undefined, listing)
    })
    if (this.#failure) throw this.#failure.error
  }

  async #list(path: string): Promise<Listing> {
    const listing = await this.#visitor.workspace.fs.list(path)
    return Array.isArray(listing) ? listing.slice() : [...(listing as Listing)]
  }

  #enter(id: number, place: Place | undefined, listing: Listing): void {
    this.#open.push({ id, place, listing, started: 0, unfinished: listing.length })
    for (let wanted = listing.length; wanted > 0 && this.#running < CALLS_AT_ONCE; wanted--) void this.#work()
  }

  #take(): Place | undefined {
    for (let directory = this.#open.at(-1); directory; directory = this.#open.at(-1)) {
      const place = { directory, index: directory.started++ }
      const isWanted = !this.#failure || precedes(route(place), this.#failure.route)
      if (!isWanted || directory.started === directory.listing.length) this.#open.pop()
      if (isWanted) return place
    }
    return undefined
  }

  async #work(): Promise<void> {
    const { pacer } = this.#visitor
    this.#running++
    for (let place = this.#take(); place; place = this.#take()) {
      try {
        await this.#visit(place)
      } catch (error) {
        this.#fail(place, error)
      }
      if (pacer.isDue) await pacer.rest()
    }
    if (--this.#running === 0) this.#onIdle()
  }

  async #visit(place: Place): Promise<void> {
    const { workspace, walk, policy, onFile, onDirectoryEnd } = this.#visitor
    const { name, path, type } = place.directory.listing[place.index]
    const id = consult(policy, (ask) => walk.admit(place.directory.id, name, path, type === 'dir', ask))
    if (id === null) return this.#finish(place)

    const stat = await workspace.fs.lstat!(path)
    const statType = stat?.type
    const mode = stat ? stat.mode >>> 0 : 0
    const size = (stat?.type === 'file' && Number(stat.size)) || 0
    const step = consult(policy, (ask) => walk.inspect(id, Boolean(stat), statType, mode, size, ask))
    if (step === native.WalkStep.List) {
      const listing = await this.#list(path)
      if (listing.length > 0) return this.#enter(id, place, listing)
      onDirectoryEnd?.(id)
    } else if (step !== native.WalkStep.Skip) {
      if (step !== native.WalkStep.File)
        await workspace.probeOnce(
          () => walk.probe(id),
          () => walk.refuse(id),
        )
      if (onFile && step !== native.WalkStep.Link) await onFile(id, path, size)
    }
    this.#finish(place)
  }

  /** Ends each directory of which this was the last unfinished item. */
  #finish(place: Place): void {
    for (let at: Place | undefined = place; at && --at.directory.unfinished === 0; at = at.directory.place) {
      try {
        this.#visitor.onDirectoryEnd?.(at.directory.id)
      } catch (error) {
        return this.#fail({ directory: at.directory, index: at.directory.listing.length }, error)
      }
    }
  }

  #fail(place: Place, error: unknown): void {
    const failed = route(place)
    if (!this.#failure || precedes(failed, this.#failure.route)) this.#failure = { route: failed, error }
  }
}

/** Walks a workspace. No call is still running when it settles. */
export async function walkWorkspace(visitor: Visitor): Promise<void> {
  await visitor.workspace.checkRoot()
  await new Traversal(visitor).run()
}
