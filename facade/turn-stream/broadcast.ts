import { tell } from './client.js'
import { threadChannelKey, workspaceChannelKey } from './keys.js'
import { routes } from './tables.js'
import type { TurnStreamNamespaceLike } from './types.js'

type Announcement = [channelKey: string, type: string, data: Record<string, unknown>]

async function broadcast(namespace: TurnStreamNamespaceLike, describe: () => Announcement): Promise<void> {
  try {
    const [key, type, data] = describe()
    await tell(namespace, key, routes.broadcast, { type, timestamp: Date.now(), data })
  } catch {
    // A turn must not fail because one of its events could not be sent.
  }
}

/** Sends a turn's event to its thread's viewers, and keeps it for replay. Await each in turn. It never rejects. */
export function broadcastTurnStreamEvent(
  namespace: TurnStreamNamespaceLike,
  input: {
    workspaceId: string
    threadId: string
    executionId: string
    event: { type: string; data?: Record<string, unknown> }
  },
): Promise<void> {
  return broadcast(namespace, () => {
    const { workspaceId, threadId, executionId, event } = input
    const data = { ...event.data, workspaceId, threadId, sessionId: threadId, executionId }
    return [threadChannelKey(workspaceId, threadId), event.type, data]
  })
}

/** Tells a workspace's viewers that a thread has begun or finished responding. It never rejects. */
export function broadcastWorkspaceActivity(
  namespace: TurnStreamNamespaceLike,
  workspaceId: string,
  threadId: string,
  phase: 'start' | 'end',
): Promise<void> {
  return broadcast(namespace, () => [
    workspaceChannelKey(workspaceId),
    'thread.activity',
    { threadId, phase, workspaceId, sessionId: workspaceId },
  ])
}

/** Tells a workspace's viewers of a new thread. It never rejects. */
export function broadcastThreadCreated(
  namespace: TurnStreamNamespaceLike,
  workspaceId: string,
  thread: { threadId: string; title: string },
): Promise<void> {
  return broadcast(namespace, () => [
    workspaceChannelKey(workspaceId),
    'thread.created',
    { threadId: thread.threadId, title: thread.title, workspaceId, sessionId: workspaceId },
  ])
}
