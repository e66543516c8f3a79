import type { TurnStanding } from '../binding.js'
import { native } from '../native.js'
import { numeric } from './numbers.js'
import { MAX_SEGMENT_EVENTS, tables } from './tables.js'
import type { SegmentStore, TurnSegment, TurnStreamEvent } from './types.js'

const { TurnEventKind: Kind, TurnPlacement: Placement, TurnStanding: Standing } = native

/** The last `seq` of each execution that a store has replaced, oldest first. Kept aside, so a store stays plain data. */
const retiredExecutions = new WeakMap<SegmentStore, Map<string, number>>()

/** Lists that were numbered here. One built by hand may be in any order, so a replay reads all of it. */
const orderedLists = new WeakSet<TurnStreamEvent[]>()

/** Whether an event of this type ends its execution. */
export function isTerminalRunEvent(type: string): boolean {
  return native.turnEventKind(type) === Kind.Terminal
}

/** An empty store. */
export function createSegmentStore(): SegmentStore {
  return { segments: new Map(), activeExecutionId: null }
}

/**
 * Adds a copy of the event, with its execution's next `seq`, and returns the copy.
 *
 * A new execution, or a `session.run.started`, becomes the live one and drops the others. A late event from an
 * execution that was replaced is numbered and returned, but not kept.
 */
export function appendSegmentEvent(
  store: SegmentStore,
  executionId: string,
  incoming: TurnStreamEvent,
  maxEvents: number = MAX_SEGMENT_EVENTS,
): TurnStreamEvent {
  const capacity = maxEvents === MAX_SEGMENT_EVENTS ? maxEvents : native.turnSegmentCapacity(numeric(maxEvents))
  const kind = native.turnEventKind(incoming.type)
  let segment = store.segments.get(executionId)
  const retiredSeq = segment ? undefined : retiredExecutions.get(store)?.get(executionId)
  const placement = native.turnPlaceEvent(kind, standingOf(segment, retiredSeq))
  const seq = (segment?.maxSeq ?? retiredSeq ?? 0) + 1
  // Naming the usual prototype changes nothing, and avoids a V8 path where adding to a spread copy costs ten times more.
  const stamped = { __proto__: Object.prototype, ...incoming, seq }

  if (placement === Placement.Late) {
    retiredExecutions.get(store)?.set(executionId, seq)
    return stamped
  }
  if (placement === Placement.Open || !segment) {
    segment = Object.assign(segment ?? {}, { events: [], maxSeq: seq, terminal: false })
    orderedLists.add(segment.events)
    store.segments.set(executionId, segment)
  }
  if (placement !== Placement.Append) activate(store, executionId)

  const { events } = segment
  segment.maxSeq = seq
  if (kind === Kind.Terminal) segment.terminal = true
  const excess = events.push(stamped) - capacity
  // V8 shifts in constant time, where `splice` moves the rest.
  if (excess === 1) events.shift()
  else if (excess > 1) events.splice(0, excess)
  return stamped
}

function standingOf(segment: TurnSegment | undefined, retiredSeq: number | undefined): TurnStanding {
  if (segment) return segment.terminal ? Standing.Finished : Standing.Running
  return retiredSeq === undefined ? Standing.Unseen : Standing.Retired
}

function activate(store: SegmentStore, executionId: string): void {
  store.activeExecutionId = executionId
  let retired = retiredExecutions.get(store)
  retired?.delete(executionId)
  for (const [id, { maxSeq }] of store.segments) {
    if (id === executionId) continue
    if (!retired) retiredExecutions.set(store, (retired = new Map()))
    store.segments.delete(id)
    retired.set(id, maxSeq)
    if (retired.size > tables.maxRetiredExecutions) retired.delete(retired.keys().next().value!)
  }
}

/** The live execution's events numbered above `afterSeq`. A finished execution replays nothing. */
export function replayActiveSegment(store: SegmentStore, afterSeq: number): TurnStreamEvent[] {
  const segment = store.activeExecutionId ? store.segments.get(store.activeExecutionId) : undefined
  if (!segment) return []
  const { events, terminal } = segment
  const count = events.length
  const firstSeq = orderedLists.has(events) ? events[0]?.seq : undefined
  const skip = native.turnReplaySkip(Boolean(terminal), count, firstSeq, events[count - 1]?.seq, afterSeq)
  const unseen: TurnStreamEvent[] = []
  for (let index = skip; index < count; index++) if ((events[index].seq ?? 0) > afterSeq) unseen.push(events[index])
  return unseen
}

/** Removes the threads that began responding more than `ttlMs` ago, and returns their ids. */
export function pruneStaleThreads(active: Map<string, number>, now: number, ttlMs: number): string[] {
  const startTimes = new Float64Array(active.size)
  let next = 0
  for (const startedAt of active.values()) startTimes[next++] = startedAt
  const stale = native.turnStaleActivity(startTimes, numeric(now), numeric(ttlMs))
  if (stale.length === 0) return []
  const threadIds = [...active.keys()]
  const removed = stale.map((index) => threadIds[index])
  for (const threadId of removed) active.delete(threadId)
  return removed
}
