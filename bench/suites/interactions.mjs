import assert from 'node:assert/strict'

import * as ours from 'turnkeep/interactions'

import { answerRequest, question } from '../../__test__/interactions/support/asks.mjs'
import { importOriginal } from '../../__test__/peers/index.mjs'
import {
  answerScript,
  compareAsync,
  distinctQuestions,
  listOf,
  scriptedConnection,
} from '../support/interactions-sidecar.mjs'

export const title = 'Interactions'

const BODY = { id: 'ask-0', outcome: 'accepted', data: { choice: ['SQLite'], note: 'Keep it small' }, attemptKey: 'k' }

const HOOKS = {
  beforeAnswer() {},
  durable: { guarantee: 'reconciled', prepare() {}, reconcile() {}, acknowledge() {}, finalize() {} },
}

function routeOn(implementation, replies, hooks) {
  const connection = scriptedConnection(replies)
  const resolveConnection = async () => ({ ok: true, connection })
  return implementation.createInteractionAnswerRoute({ resolveConnection, ...hooks })
}

async function sameSuccess(actual, expected) {
  assert.deepEqual([actual.status, await actual.json()], [200, await expected.json()])
}

export default async function run(bench) {
  const original = await importOriginal('interactions')

  bench.call({
    name: 'validate an answer body',
    ours: () => ours.validateInteractionAnswerBody(BODY),
    peer: () => original.validateInteractionAnswerBody(BODY),
    target: { extraMicros: 2 },
  })

  const compareRoute = (name, times, prepare) =>
    compareAsync(bench, { name, times, ours, original, prepare, check: sameSuccess })
  const answering = (replies, hooks) => (implementation) => {
    const route = routeOn(implementation, replies, hooks)
    return () => route.answer(answerRequest(BODY))
  }
  const listing = (asks) => (implementation) => {
    const route = routeOn(implementation, [listOf(asks)])
    const request = new Request('http://127.0.0.1/list')
    return () => route.list(request)
  }

  const [one, twenty, thousand, tenThousand] = [1, 20, 1000, 10_000].map(distinctQuestions)
  const repeats = Array.from({ length: 100 }, (_, index) => question(`ask-${index}`))
  await compareRoute('answer the only ask', 200, answering(answerScript(one)))
  await compareRoute('answer with 20 asks outstanding', 100, answering(answerScript(twenty)))
  await compareRoute('answer with 1,000 asks outstanding', 3, answering(answerScript(thousand)))
  await compareRoute('answer with 1,000 asks outstanding and every hook', 3, answering(answerScript(thousand), HOOKS))
  await compareRoute('answer with 10,000 asks outstanding', 1, answering(answerScript(tenThousand)))
  await compareRoute('answer an ask that has 99 duplicates', 5, answering(answerScript(repeats, 99)))
  await compareRoute('list one ask', 400, listing(one))
  await compareRoute('list 1,000 asks', 5, listing(thousand))
}
