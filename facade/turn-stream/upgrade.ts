import { threadChannelKey, workspaceChannelKey } from './keys.js'
import type { TurnLockScope, TurnStreamNamespaceLike } from './types.js'

/** Lets a viewer in, or gives the response that turns it away. */
export type TurnStreamUpgradeAuthorization = { ok: true } | { ok: false; response: Response }

/** Where viewers connect, and who may. */
export interface CreateTurnStreamUpgradeHandlerOptions {
  namespace: TurnStreamNamespaceLike
  /** Default: `/api/session-stream`. */
  path?: string
  /** Decides whether this request may watch a thread or, when `threadId` is `null`, a workspace. */
  authorize(
    request: Request,
    target: { workspaceId: string; threadId: string | null },
  ): Promise<TurnStreamUpgradeAuthorization>
}

export const DEFAULT_VIEWER_PATH = '/api/session-stream'

export interface Admission {
  channelKey: string
  sessionId: string
  scope: TurnLockScope
}

export const isWebSocketUpgrade = (request: Request): boolean =>
  request.headers.get('Upgrade')?.toLowerCase() === 'websocket'

/** What the request's `workspaceId` and `threadId` let it watch, or its refusal. */
export async function admitViewer(
  request: Request,
  url: URL,
  gate: Pick<CreateTurnStreamUpgradeHandlerOptions, 'authorize'>,
): Promise<Admission | { refusal: Response }> {
  const workspaceId = url.searchParams.get('workspaceId')
  const threadId = url.searchParams.get('threadId')
  if (!workspaceId) return { refusal: new Response('Missing workspaceId', { status: 400 }) }

  const verdict = await gate.authorize(request, { workspaceId, threadId })
  if (!verdict.ok) return { refusal: verdict.response }
  if (threadId === '') return { refusal: new Response('Missing sessionId', { status: 400 }) }
  return threadId
    ? { channelKey: threadChannelKey(workspaceId, threadId), sessionId: threadId, scope: 'thread' }
    : { channelKey: workspaceChannelKey(workspaceId), sessionId: workspaceId, scope: 'workspace' }
}

/**
 * For a Worker's `fetch`, ahead of its router: hands a WebSocket upgrade on `path?workspaceId=…[&threadId=…]` to its
 * channel. It gives `null` for any other request. On Node, use a host's `handleUpgrade`.
 */
export function createTurnStreamUpgradeHandler(
  options: CreateTurnStreamUpgradeHandlerOptions,
): (request: Request) => Promise<Response | null> {
  const path = options.path ?? DEFAULT_VIEWER_PATH
  return async (request) => {
    const url = new URL(request.url)
    if (url.pathname !== path || !isWebSocketUpgrade(request)) return null
    const admission = await admitViewer(request, url, options)
    if ('refusal' in admission) return admission.refusal

    url.searchParams.set('sessionId', admission.sessionId)
    url.searchParams.set('scope', admission.scope)
    const { namespace } = options
    return namespace.get(namespace.idFromName(admission.channelKey)).fetch(new Request(url, request))
  }
}
