import { native } from '../native.js'
import { type Answer, DIRECT, type DirectCall } from './channel.js'
import type { TurnStreamNamespaceLike, TurnStreamStubLike } from './types.js'

export const ORIGIN = 'https://turn-stream.internal'

type Call = [namespace: TurnStreamNamespaceLike, channelKey: string, path: string, body: unknown]

function post([namespace, key, path, body]: Call, needsReply: boolean): Promise<Answer> {
  const stub = namespace.get(namespace.idFromName(key))
  const text = JSON.stringify(body)
  return (stub.fetch as { [DIRECT]?: DirectCall })[DIRECT]?.(path, text) ?? postByFetch(stub, path, text, needsReply)
}

async function postByFetch(stub: TurnStreamStubLike, path: string, body: string, needsReply: boolean): Promise<Answer> {
  const response = await stub.fetch(ORIGIN + path, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body,
  })
  const { status } = response
  if (needsReply || status !== 200) return { status, json: await response.text() }
  // Cheaper than reading it, and ends the request just as well.
  response.body?.cancel?.().catch(() => {})
  return { status }
}

function check(path: string, { status, json = '' }: Answer): void {
  const failure = status === 200 ? null : native.turnRequestFailure(path, status, json)
  if (failure !== null) throw new Error(failure)
}

/** Posts to a channel, and gives the reply's value or throws. */
export async function ask<T>(...call: Call): Promise<T> {
  const answer = await post(call, true)
  check(call[2], answer)
  return answer.events ? ({ events: answer.events } as T) : JSON.parse(answer.json!)
}

/** Posts to a channel, and throws unless it is accepted. */
export async function tell(...call: Call): Promise<void> {
  check(call[2], await post(call, false))
}
