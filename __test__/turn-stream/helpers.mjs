import { setTimeout as sleep } from 'node:timers/promises'

import { broadcastTurnStreamEvent } from 'turnkeep/turn-stream'

export const THREAD = { workspaceId: 'acme', threadId: 'thread' }
export const STARTED = 'session.run.started'
export const COMPLETED = 'session.run.completed'

export const turn = (executionId, overrides) => ({ ...THREAD, scope: 'thread', executionId, ...overrides })

export const emit = (namespace, executionId, type, data) =>
  broadcastTurnStreamEvent(namespace, { ...THREAD, executionId, event: { type, data } })

/** Events as `execution:seq`. */
export const labels = (events) => events.map(({ data, seq }) => `${data.executionId}:${seq}`)

export const postTo = (namespace, key, path, body) =>
  namespace.get(namespace.idFromName(key)).fetch(`https://channel.test${path}`, { method: 'POST', body })

/** Stops `Date.now()` until the test ends. Set `clock.now` to move it. */
export function freezeClock(test, now = 1_000_000) {
  const clock = { now }
  const { now: realNow } = Date
  Date.now = () => clock.now
  test.after(() => (Date.now = realNow))
  return clock
}

export function createGate() {
  const gate = {}
  gate.opened = new Promise((resolve) => (gate.open = resolve))
  return gate
}

export async function waitFor(condition) {
  const deadline = performance.now() + 60_000
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`Timed out waiting for ${condition}`)
    await sleep(5)
  }
}
