import type { TurnFrame, TurnHook, TurnOptions, TurnReply, TurnRoute } from '../binding.js'
import { readBoundedText } from '../bounded-body.js'
import { native } from '../native.js'
import { type Answer, type Channel, type DirectCall, parseSlot, ServingStorage, showReply } from './channel.js'
import { ORIGIN } from './client.js'
import { numeric } from './numbers.js'
import { StorageChannel } from './storage-channel.js'
import { routeByPath, routes, tables } from './tables.js'
import type {
  DurableTurnLock,
  TurnStreamDOOptions,
  TurnStreamDOState,
  TurnStreamEvent,
  TurnStreamSocket,
} from './types.js'
import { isWebSocketUpgrade } from './upgrade.js'
import { attachmentOf, attachViewer, sendFrame, Viewers } from './viewers.js'

const JSON_HEADERS = { 'Content-Type': 'application/json' }

/** Serves a request without a `Request`, unless the instance has a `fetch` of its own that must see it. */
export let callDirectly: (instance: TurnStreamDO, ...request: Parameters<DirectCall>) => ReturnType<DirectCall>

/**
 * One channel: its lock, its viewers and their replay, or a turn's stored events.
 *
 * Export it, or a subclass, from a Worker as a Durable Object. The memory harness and `turnkeep/host` run it too.
 */
export class TurnStreamDO {
  protected readonly state: TurnStreamDOState
  protected readonly env: unknown
  protected readonly options: TurnStreamDOOptions
  readonly #channel: Channel
  readonly #viewers: Viewers

  static readonly #baseFetch = this.prototype.fetch
  static readonly #baseHook = this.prototype.shouldDeferLockRelease
  static readonly #baseLoader = this.prototype.loadActiveLock

  static {
    callDirectly = (instance, path, body) =>
      instance.fetch === this.#baseFetch && #channel in instance ? instance.#answer(path, body) : undefined
  }

  constructor(state: TurnStreamDOState, env?: unknown, options: TurnStreamDOOptions = {}) {
    this.state = state
    this.env = env
    this.options = options
    this.#viewers = new Viewers(state)
    const deliver = (frame: TurnFrame): void => this.#viewers.deliver(frame)
    const findLockLoader = () =>
      this.loadActiveLock === TurnStreamDO.#baseLoader ? undefined : () => this.loadActiveLock()
    const { storage } = state
    this.#channel =
      storage instanceof ServingStorage
        ? storage.openChannel(deliver)
        : new StorageChannel(storage, deliver, findLockLoader)
  }

  /** Serves the endpoints and WebSocket upgrades, and offers any other request to `handleProductRequest`. */
  async fetch(request: Request): Promise<Response> {
    if (isWebSocketUpgrade(request)) return this.#upgrade(new URL(request.url))
    const route = request.method === 'POST' ? routeOf(request.url) : undefined
    if (route) {
      // A body that breaks off is refused as an empty one is.
      const body = route.takesBody ? await readBoundedText(request, tables.maxBodyBytes).catch(() => '') : ''
      if (body === undefined) return toResponse(native.turnBodyTooLarge())
      return toResponse(await this.#answer(route.path, route.path === routes.broadcast ? reformat(body) : body))
    }

    const url = new URL(request.url)
    const response = await this.handleProductRequest(request, url)
    if (response) return response
    if (request.method === 'POST') return toResponse(native.turnUnknownEndpoint(url.pathname))
    return new Response('Method not allowed', { status: 405 })
  }

  /** Override to serve endpoints of your own. `null` declines the request. */
  protected async handleProductRequest(_request: Request, _url: URL): Promise<Response | null> {
    return null
  }

  /**
   * Override to keep a lock while work that follows a turn is still running. It is asked before every release.
   * After answering `true`, call `completeDeferredLockRelease` when the work is done.
   */
  protected async shouldDeferLockRelease(_executionId: string): Promise<boolean> {
    return false
  }

  /** Frees the lock if this execution's release was deferred, and says whether it did. */
  protected async completeDeferredLockRelease(executionId: string): Promise<boolean> {
    return this.#completeRelease(executionId)
  }

  /** Override to send a viewer events of your own, after its replay and before live events. */
  protected async productSyncEvents(
    _scope: 'thread' | 'workspace',
    _meta: { sessionId: string },
  ): Promise<TurnStreamEvent[]> {
    return []
  }

  /** The channel's lock, if it has one that has not expired by `now`. */
  protected async loadActiveLock(now?: number): Promise<DurableTurnLock | null> {
    const { json } = await this.#channel.run(routes.loadLock, JSON.stringify({ now: numeric(now) }))
    return (parseSlot(json!) as { active: DurableTurnLock | null }).active
  }

  /**
   * Handles a viewer's `{ type: 'sync', afterSeq, executionId? }`: replays what it missed, then sends live events.
   * Other messages are ignored.
   */
  async webSocketMessage(ws: TurnStreamSocket, message: string | ArrayBuffer): Promise<void> {
    const viewer = attachmentOf(ws)
    const { syncing } = this.#viewers
    if (!viewer || viewer.synced || typeof message !== 'string') return

    const { sessionId, scope } = viewer
    const send = (frame: TurnFrame): void => sendFrame(ws, viewer, frame)
    let held: TurnFrame[] | undefined
    await this.#channel.run(
      routes.sync,
      message,
      { options: this.#settings(), viewer: { sessionId, scope } },
      (replay) => {
        // Of two `sync`s sent together, only the first counts.
        if (syncing.has(ws) || attachmentOf(ws)?.synced) return
        syncing.set(ws, (held = []))
        replay.forEach(send)
      },
    )
    if (!held) return

    try {
      for (const event of await this.productSyncEvents(scope, { sessionId })) sendEvent(event, send)
      held.forEach(send)
      ws.serializeAttachment({ ...viewer, synced: true })
    } finally {
      syncing.delete(ws)
    }
  }

  /** Completes the closing handshake. */
  webSocketClose(ws: TurnStreamSocket, code: number, reason: string): void {
    try {
      ws.close(code, reason)
    } catch {
      // It was closed already.
    }
  }

  /** Does nothing: the runtime drops the socket. */
  webSocketError(): void {}

  async #answer(path: string, body: string): Promise<Answer> {
    const options = this.#settings()
    const hasHook = this.shouldDeferLockRelease !== TurnStreamDO.#baseHook
    const reply = await (hasHook
      ? this.#runWithHook(path, body, options)
      : this.#channel.run(path, body, options && { options }))
    if (reply.events) return { status: 200, events: await this.#channel.readEvents(reply.events) }
    return { status: reply.status ?? 200, json: reply.json && showReply(reply.json) }
  }

  /** The hook runs between two steps, so it may take its time and may call back in. */
  async #runWithHook(path: string, body: string, options?: TurnOptions): Promise<TurnReply> {
    const run = (hook: TurnHook): Promise<TurnReply> => this.#channel.run(path, body, { options, hook })
    let reply = await run({ defer: false })
    while (reply.ask !== undefined) {
      const executionId = reply.ask
      let defer: boolean
      try {
        defer = Boolean(await this.shouldDeferLockRelease(executionId))
      } catch (error) {
        // Viewers must still learn that the turn has ended. Its lock stays.
        if (path === routes.broadcast) await run({ executionId, defer: true })
        throw error
      }
      reply = await run({ executionId, defer })
      if (defer && this.state.storage instanceof ServingStorage) await this.#confirmDeferral(executionId)
    }
    return reply
  }

  /** On a host the work may have ended after the hook answered, and found no deferred release to complete yet. */
  async #confirmDeferral(executionId: string): Promise<void> {
    if (!(await this.shouldDeferLockRelease(executionId))) await this.#completeRelease(executionId)
  }

  async #completeRelease(executionId: string): Promise<boolean> {
    const { json } = await this.#channel.run(routes.completeDeferredRelease, JSON.stringify({ executionId }))
    return JSON.parse(json!).released
  }

  #settings(): TurnOptions | undefined {
    const { lockTtlMs, maxSegmentEvents, activityTtlMs, runningTurnLeaseMs } = this.options
    if ((lockTtlMs ?? maxSegmentEvents ?? activityTtlMs ?? runningTurnLeaseMs) == null) return undefined
    return {
      lockTtlMs: numeric(lockTtlMs ?? undefined),
      maxSegmentEvents: numeric(maxSegmentEvents ?? undefined),
      activityTtlMs: numeric(activityTtlMs ?? undefined),
      runningTurnLeaseMs: numeric(runningTurnLeaseMs ?? undefined),
    }
  }

  #upgrade(url: URL): Response {
    const sessionId = url.searchParams.get('sessionId')
    if (!sessionId) return new Response('Missing sessionId', { status: 400 })
    const { WebSocketPair } = globalThis as { WebSocketPair?: new () => Record<0 | 1, TurnStreamSocket> }
    if (!WebSocketPair) return new Response('WebSocket upgrades require the Cloudflare runtime', { status: 501 })

    const { 0: client, 1: server } = new WebSocketPair()
    const scope = url.searchParams.get('scope') === 'workspace' ? 'workspace' : 'thread'
    attachViewer(this.state, server, { sessionId, scope })
    return new Response(null, { status: 101, webSocket: client } as ResponseInit)
  }
}

/** The adapters' own URLs are known without parsing. */
const routeByUrl = new Map(
  tables.routes.map((route) => [ORIGIN + route.path, route] as const).filter(([, { path }]) => path.startsWith('/')),
)

const routeOf = (url: string): TurnRoute | undefined => routeByUrl.get(url) ?? routeByPath.get(new URL(url).pathname)

/** Viewers get an event as `JSON.stringify` writes it, however it was posted. */
function reformat(body: string): string {
  try {
    return JSON.stringify(JSON.parse(body))
  } catch {
    // The core refuses what is not JSON, and can read what is nested too deeply for this.
    return body
  }
}

function sendEvent(event: TurnStreamEvent, send: (frame: TurnFrame) => void): void {
  try {
    send({ text: JSON.stringify(event) })
  } catch {
    // An event that JSON cannot hold is left out, and the viewer still goes live.
  }
}

function toResponse({ status, json, events }: Answer | TurnReply): Response {
  const body = events ? JSON.stringify({ events }) : json
  return body === undefined ? new Response('OK') : new Response(body, { status, headers: JSON_HEADERS })
}
