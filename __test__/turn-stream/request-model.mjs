// Random requests, well formed and not, with the original on its own harness as the model.
import { TURN_STREAM_PATHS } from 'turnkeep/turn-stream'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { COMPLETED, postTo, STARTED } from './helpers.mjs'

const original = await importOriginal('turn-stream')

export function randomRequest(random, now) {
  const mostly = (...usual) =>
    random.chance(0.92) ? random.pick(usual) : random.pick([random.string(), random.number(), null, undefined, {}])
  const executionId = mostly('run-1', ' run-1', 'run-2')
  const status = mostly('running', 'running', 'complete', 'error')
  const body = {
    workspaceId: random.pick(['acme', 'acme', 'acme', ' acme\ufeff', '', 7]),
    threadId: mostly('thread', 'other'),
    scope: mostly('thread', 'workspace'),
    executionId,
    lockId: mostly('key-1', 'key-2'),
    turnId: mostly(undefined, 'turn-1', 'turn-2', 'turn-\ud83d'),
    interruptedAt: mostly(now, now - 200_000),
    events: mostly(random.list(3, () => ({ seq: mostly(1, 2, 3, 40), event: mostly(random.string()) }))),
    fromSeq: mostly(0, 1, 2.5, -3),
    status,
    type: mostly(STARTED, COMPLETED, 'text', 'thread.activity', 'thread.created'),
    data: mostly({ executionId, threadId: mostly('thread'), phase: mostly('start', 'end') }),
  }
  // The original loses this turn, by assigning to the index's prototype.
  if (body.turnId === '__proto__') delete body.turnId
  const path = random.pick([...Object.values(TURN_STREAM_PATHS), TURN_STREAM_PATHS.lockAcquire, '/unknown'])
  const isBroken = path !== TURN_STREAM_PATHS.broadcast && random.chance(0.04)
  return { path, body: isBroken ? random.pick(['', '[]', 'null', '{', '7']) : JSON.stringify(body) }
}

export async function send(namespace, { path, body }) {
  const response = await postTo(namespace, 'channel', path, body)
  return { status: response.status, type: response.headers.get('Content-Type'), text: await response.text() }
}

export async function compareWithOriginal(namespace, clock, count) {
  const random = createRandom()
  const model = original.createMemoryTurnStreamHarness().namespace
  for (let step = 0; step < count; step++) {
    clock.now += random.pick([1, 1, 1, 60_000, 400_000])
    const request = randomRequest(random, clock.now)
    assertSame(await send(namespace, request), await send(model, request), request)
  }
}
