// The stand-ins that apps' own tests put in place of `Request`, `Response` and `fetch`.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runInNewContext } from 'node:vm'

import * as ours from 'turnkeep/interactions'

import { importOriginal } from '../peers/index.mjs'
import { loadInRealm } from '../support/realm.mjs'
import { assertSame } from '../support/same.mjs'
import { question } from './support/asks.mjs'
import { createWorld, describeResponse } from './support/simulation.mjs'
import { connectionTo } from './support/stand-in.mjs'

const original = await importOriginal('interactions')
const BODY = { id: 'a', outcome: 'accepted' }
const ON_ASKS = ['listSessionInteractions', 'respondToSessionInteraction']
const ON_SESSION = ['getSessionState', 'abortSession']
const REPLY = { data: { interactions: [7], state: 'idle', cancelled: true }, error: { code: 'BUSY', message: 'Later' } }

const json = async () => structuredClone(REPLY)
const text = async () => JSON.stringify(REPLY)
const broken = () => Promise.reject(new SyntaxError('Unexpected token'))

async function assertCallsAgree(names, fetchImpl, overrides) {
  for (const name of names) {
    const call = (side) => side[name](connectionTo(fetchImpl, overrides), BODY)
    assertSame(await call(ours), await call(original), name)
  }
}

test('a reply’s double is read through the method that the original calls', async () => {
  for (const status of [200, 500]) {
    const replying = (methods) => async () => ({ ok: status === 200, status, ...methods() })
    for (const methods of [
      () => ({ json, text: async () => '' }),
      () => ({ text, json: async () => ({}) }),
      () => ({ text: broken, json: broken }),
      () => ({ text, json, headers: {}, body: Response.json(REPLY).body }),
    ]) {
      await assertCallsAgree([...ON_ASKS, ...ON_SESSION], replying(methods))
    }
    await assertCallsAgree(
      ON_ASKS,
      replying(() => ({ text })),
    )
    await assertCallsAgree(
      ON_SESSION,
      replying(() => ({ json })),
    )
  }
})

test('a request’s double needs only `json`', async () => {
  for (const value of [BODY, { id: 'a' }, null, undefined]) {
    const answer = async (side) => {
      const route = side.createInteractionAnswerRoute(createWorld({ asks: [question('a')] }).options)
      return describeResponse(await route.answer({ json: async () => value }))
    }
    assertSame(await answer(ours), await answer(original), value)
  }
})

test('an error from another realm, and an empty session id, give what the original gives', async () => {
  await assertCallsAgree([...ON_ASKS, ...ON_SESSION], () => runInNewContext('Promise.reject(new Error("no route"))'))
  await assertCallsAgree([...ON_ASKS, ...ON_SESSION], (url) => Promise.reject(url), { sessionId: '' })
})

test('a call has five seconds by default', async (t) => {
  const timeout = t.mock.method(AbortSignal, 'timeout')
  await ours.getSessionState(connectionTo(async () => Response.json(REPLY)))
  assert.deepEqual(timeout.mock.calls[0].arguments, [5000])
})

test('the client works in a realm with no TextEncoder or TextDecoder, and throws that realm’s errors', async () => {
  const { exports: client, TypeError } = loadInRealm('turnkeep/interactions', { AbortSignal })
  const replying = (status) => connectionTo(async () => ({ ok: status === 200, status, text, json }))
  assert.equal((await client.listSessionInteractions(replying(200))).value[0], 7)
  assert.equal((await client.getSessionState(replying(500))).error.code, 'BUSY')
  await assert.rejects(client.getSessionState({ sessionId: 's' }), TypeError)
})
