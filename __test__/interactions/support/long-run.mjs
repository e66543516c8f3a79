// Prints by how many MB the process grew over a million calls and 600 answers. Leaking either would add over 100.
import { setImmediate } from 'node:timers/promises'

import { createInteractionAnswerRoute, isSafeInteractionFieldKey } from 'turnkeep/interactions'

import { answerRequest } from './asks.mjs'
import { connectionTo } from './stand-in.mjs'

const ask = { id: 'a', kind: 'question', title: 'x'.repeat(100_000), answerSpec: { fields: [] } }
const list = Buffer.from(JSON.stringify({ data: { interactions: [ask] } }))
const fetchImpl = async (_url, { body }) => new Response(body ? null : list, { status: body ? 404 : 200 })
const route = createInteractionAnswerRoute({
  resolveConnection: async () => ({ ok: true, connection: connectionTo(fetchImpl, { timeoutMs: 3_600_000 }) }),
})

let serial = 0
async function residentAfter(rounds) {
  for (let round = 0; round < rounds; round++) {
    for (let call = 0; call < 50_000; call++)
      isSafeInteractionFieldKey(`${serial++}-is-a-field-that-is-seen-once-and-never-again`)
    for (let call = 0; call < 30; call++) await route.answer(answerRequest({ id: 'a', outcome: 'declined' }))
    globalThis.gc()
    await setImmediate()
  }
  return process.memoryUsage.rss()
}

const warm = await residentAfter(4)
console.log(Math.round(((await residentAfter(20)) - warm) / 1e6))
