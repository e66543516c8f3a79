import { native } from '../native.js'
import { type Answer, DIRECT, type DirectCall } from './channel.js'
import type { TurnStreamNamespaceLike, TurnStreamStubLike } from './types.js'

const ORIGIN = 'https://turn-stream.internal'

/** Posts to a channel, whatever the reply turns out to be. */
export function post(namespace: TurnStreamNamespaceLike, key: string, path: string, body: unknown): Promise<Answer> {
  const stub = namespace.get(namespace.idFromName(key))
  const text = JSON.stringify(body)
  return (stub.fetch as { [DIRECT]?: DirectCall })[DIRECT]?.(path, text) ?? postByFetch(stub, path, text)
}

async function postByFetch(stub: TurnStreamStubLike, path: string, body: string): Promise<Answer> {
  const response = await stub.fetch(ORIGIN + path, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body,
  })
  return { status: response.status, json: await response.text() }
}

/** Posts to a channel, and gives the reply's value or throws. */
export async function ask<T>(namespace: TurnStreamNamespaceLike, key: string, path: string, body: unknown): Promise<T> {
  const { status, json = '', events } = await post(namespace, key, path, body)
  const failure = status === 200 ? null : native.turnRequestFailure(path, status, json)
  if (failure !== null) throw new Error(failure)
  return events ? ({ events } as T) : JSON.parse(json)
}
