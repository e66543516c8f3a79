/** An event on a channel. The channel sets `seq`, which counts from 1 within an execution. */
export interface TurnStreamEvent {
  type: string
  data?: unknown
  timestamp: number
  seq?: number
}

/** What a lock serialises: one thread, or every thread of a workspace. */
export type TurnLockScope = 'thread' | 'workspace'

/** The events kept for one execution. */
export interface TurnSegment {
  events: TurnStreamEvent[]
  /** The last `seq` given out. */
  maxSeq: number
  /** Whether the execution has completed or failed. */
  terminal: boolean
}

/** Segments by execution id, and which of them is live. */
export interface SegmentStore {
  segments: Map<string, TurnSegment>
  activeExecutionId: string | null
}

/** A held lock. Times are in milliseconds since the epoch. */
export interface DurableTurnLock {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  lockId: string
  startedAt: number
  expiresAt: number
  turnId?: string
  /** The holder has released it, and `shouldDeferLockRelease` is keeping it. */
  releasePending?: boolean
}

/** Who is taking a lock. */
export interface TurnLockAcquireInput {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  lockId: string
  turnId?: string
}

/** The lock that was granted, or the one in the way. */
export type TurnLockAcquireResult =
  | { acquired: true; lock: DurableTurnLock }
  | { acquired: false; active: DurableTurnLock }

/** The lock with its new expiry, if the caller still held it. */
export type TurnLockRenewResult = { renewed: true; lock: DurableTurnLock } | { renewed: false }

/** How a holder names its lock. A {@link DurableTurnLock} will do. */
export interface TurnLockReleaseInput {
  workspaceId: string
  threadId: string
  scope: TurnLockScope
  executionId: string
  lockId: string
}

/** A release by someone other than the holder, such as a stop button. */
export interface TurnLockInterruptedReleaseInput {
  workspaceId: string
  threadId: string
  /** Without it, the workspace's lock is tried and then the thread's. */
  scope?: TurnLockScope
  /** When the turn was seen to be over. A lock taken later is left alone. */
  interruptedAt: number
  /** Must equal the lock's own, or be absent as the lock's is. */
  turnId?: string
}

/** Where a stored turn has got to. */
export type TurnStatus = 'running' | 'complete' | 'error'

/** A stored event: its number, from 1, and its text. */
export interface BufferedTurnEvent {
  seq: number
  event: string
}

/** Durable storage for turns' events and statuses. */
export interface TurnEventStore {
  append(turnId: string, events: BufferedTurnEvent[]): Promise<void>
  /** The events numbered above `fromSeq`, in order. */
  read(turnId: string, fromSeq: number): Promise<BufferedTurnEvent[]>
  /** With a `scopeId`, the turn can also be found through `listRunning`. */
  setStatus(turnId: string, status: TurnStatus, scopeId?: string): Promise<void>
  getStatus(turnId: string): Promise<TurnStatus | null>
  /** The ids of a scope's running turns whose lease has not run out, newest first. */
  listRunning?(scopeId: string): Promise<string[]>
}

/** One channel of a namespace. */
export interface TurnStreamStubLike {
  fetch(input: Request | string, init?: RequestInit): Promise<Response>
}

/** A set of channels: a Durable Object namespace, a host's, or the memory harness's. */
export interface TurnStreamNamespaceLike {
  idFromName(name: string): unknown
  get(id: unknown): TurnStreamStubLike
}

/** A viewer's connection, as Cloudflare's hibernatable `WebSocket` presents it. */
export interface TurnStreamSocket {
  send(data: string): void
  close(code?: number, reason?: string): void
  serializeAttachment(value: unknown): void
  deserializeAttachment(): unknown
}

/** A channel's key-value storage. `list` gives keys in ascending order. */
export interface TurnStreamStorage {
  get<T = unknown>(key: string): Promise<T | undefined>
  put<T = unknown>(key: string, value: T): Promise<void>
  delete(key: string): Promise<boolean | void>
  list<T = unknown>(options: { prefix: string; start?: string }): Promise<Map<string, T>>
}

/** The part of `DurableObjectState` that a channel uses. */
export interface TurnStreamDOState {
  storage: TurnStreamStorage
  acceptWebSocket(ws: TurnStreamSocket): void
  getWebSockets(): TurnStreamSocket[]
}

/** A channel's settings. */
export interface TurnStreamDOOptions {
  /** How long a lock lasts. Default: {@link TURN_LOCK_TTL_MS}. */
  lockTtlMs?: number
  /** How many events are kept for replay. Default: {@link MAX_SEGMENT_EVENTS}. */
  maxSegmentEvents?: number
  /** How long a thread counts as responding. Default: {@link ACTIVITY_TTL_MS}. */
  activityTtlMs?: number
  /** How long a running turn stays listed unless its status is written again. Default: five minutes. */
  runningTurnLeaseMs?: number
}
