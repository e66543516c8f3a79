// The rows of the Interactions table in docs/compatibility.md, but for those on limits and the request schema.
import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as turnkeep from 'turnkeep/interactions'

import { answerRequest, question } from './support/asks.mjs'
import { createWorld, SIDECAR_FAULTS, simulate } from './support/simulation.mjs'
import { connectionTo, errorReply, TOKEN } from './support/stand-in.mjs'

const { abortSession, getSessionState, listSessionInteractions, respondToSessionInteraction } = turnkeep
const BODY = { id: 'a', outcome: 'accepted', attemptKey: 'k' }
const CALLS = [listSessionInteractions, respondToSessionInteraction, getSessionState, abortSession]

/** Answers ask `a` among `ids`, which are all one question, with a fault at each step that `faults` numbers. */
async function answer(ids, faults = {}, more = {}) {
  const asks = ids.map((id) => question(id))
  const seen = await simulate(turnkeep, {
    asks,
    body: BODY,
    faultAt: (number) => SIDECAR_FAULTS[faults[number]],
    ...more,
  })
  const acknowledged = seen.steps.find(({ name }) => name === 'acknowledge')?.details.duplicateIds
  return { ...seen, ...JSON.parse(seen.body), names: seen.steps.map(({ name }) => name), acknowledged }
}

test('a body of null from the sidecar is an ordinary reply', async () => {
  const replying = (status) => connectionTo(async () => new Response('null', { status }))
  assert.equal((await listSessionInteractions(replying(200))).error.code, 'MALFORMED_RESPONSE')
  for (const call of CALLS) assert.equal((await call(replying(500), BODY)).error.status, 500)
  assert.deepEqual(await respondToSessionInteraction(replying(200), BODY), { succeeded: true, value: undefined })
  assert.deepEqual(await getSessionState(replying(200)), { succeeded: true, value: {} })
  assert.deepEqual(await abortSession(replying(200)), { succeeded: true, value: { cancelled: false } })
})

test('a broken ask in the list is nobody’s duplicate and blocks no answer', async () => {
  const bare = (id) => ({ ...question(id), answerSpec: undefined })
  const broken = [null, 7, [], bare('b'), { ...question('c'), answerSpec: null }, { ...question('d'), title: 7 }]
  for (const answered of [question('a'), bare('a')]) {
    const { status, names, steps } = await answer([], {}, { asks: [...broken, answered], beforeAnswer: true })
    assert.deepEqual([status, names], [200, ['list', 'beforeAnswer', 'answer a', 'list']])
    assert.equal(steps[1].details.outstanding.length, broken.length + 1)
  }
})

test('a 410 is treated exactly as a 404', async () => {
  for (const durable of [false, true]) {
    const { names } = await answer(['a', 'b', 'c'], {}, { durable })
    for (const name of ['answer a', 'answer b']) {
      const [gone, notFound] = await Promise.all(
        [410, 404].map((status) => answer(['a', 'b', 'c'], { [names.indexOf(name)]: status }, { durable })),
      )
      assert.deepEqual([gone.status, gone.body, gone.names], [notFound.status, notFound.body, notFound.names])
    }
  }
  assert.equal(turnkeep.mapInteractionRespondFailure({ code: 'GONE', message: '', status: 410 }).status, 410)
})

test('a 409 is a 404 when the ask is gone, and a 503 when it is not', async () => {
  const gone = await answer(['a'], { 1: 'acts, and replies 409' })
  assert.deepEqual([gone.status, gone.names], [410, ['list', 'answer a', 'list']])

  const durable = await answer(['a'], { 2: 'acts, and replies 409' }, { durable: true })
  assert.deepEqual([durable.code, durable.names.at(-1)], ['INTERACTION_RECONCILIATION_PENDING', 'reconcile'])

  for (const faults of [{ 1: 409 }, { 1: 'acts, and replies 409', 2: 500 }]) {
    const { status, logs } = await answer(['a'], faults)
    assert.deepEqual([status, logs[0].detail.status], [503, 409])
  }
  assert.equal(
    turnkeep.mapInteractionRespondFailure({ code: 'X', message: '', status: 409 }, { error() {} }).status,
    503,
  )
})

test('a duplicate that is already gone does not stop the rest', async () => {
  const actsAnd404 = (act) => act() && errorReply(404)
  for (const fault of [actsAnd404, SIDECAR_FAULTS['acts, and replies 409']]) {
    const faultAt = (_, name) => name === 'answer b' && fault
    const { status, acknowledged } = await answer(['a', 'b', 'c'], {}, { durable: true, faultAt })
    assert.deepEqual([status, acknowledged], [200, ['c']])
  }
})

test('duplicates that went away together cost one conflict, not one each', async () => {
  const faultAt = (_, name) => {
    if (name !== 'answer b') return undefined
    for (const id of ['b', 'c', 'd']) sidecar.withdraw(id)
    return SIDECAR_FAULTS[409]
  }
  const { sidecar, options, steps } = createWorld({ asks: [...'abcde'].map((id) => question(id)), faultAt })
  assert.equal((await turnkeep.createInteractionAnswerRoute(options).answer(answerRequest(BODY))).status, 200)
  assert.equal(steps.map(({ name }) => name).join(), 'list,answer a,list,answer b,list,answer e,list')
})

test('when the list after an accepted answer fails, the duplicates seen before are answered', async () => {
  const { status, acknowledged, logs } = await answer(['b', 'a', 'c'], { 3: 500, 6: 500 }, { durable: true })
  assert.deepEqual([status, acknowledged], [200, ['b', 'c']])
  assert.deepEqual(new Set(logs.map(({ level, detail }) => `${level} ${detail.status}`)), new Set(['warn 500']))
})

test('the connection’s token never comes back in an error', async () => {
  const echo = `token=${TOKEN}&retry`
  const failures = [async () => errorReply(401, `BAD ${TOKEN}`, echo), () => Promise.reject(new Error(echo))]
  for (const call of CALLS) {
    for (const fetchImpl of failures) {
      const { error } = await call(connectionTo(fetchImpl), BODY)
      assert.equal(error.message, 'token=[redacted]&retry')
      assert.ok(!error.code.includes(TOKEN))
    }
  }
})

test('a session id that cannot be a path segment sends no request', async () => {
  for (const sessionId of ['.', '..', 'a\ud83d']) {
    for (const call of CALLS) {
      const { error } = await call(connectionTo(assert.fail, { sessionId }), BODY)
      assert.deepEqual([error.code, error.status], ['INVALID_SESSION_ID', 0])
    }
  }
})

test('an answer of 1e999 is refused', async () => {
  const { status, error, names } = await answer(
    ['a'],
    {},
    { body: '{"id":"a","outcome":"accepted","data":{"n":-1e999}}' },
  )
  assert.deepEqual([status, names], [400, []])
  assert.deepEqual(turnkeep.validateInteractionAnswerBody({ ...BODY, data: { n: NaN } }), { ok: false, error })
})

test('a body that is not UTF-8 is refused, not garbled', async () => {
  const body = Buffer.from(JSON.stringify({ ...BODY, data: { note: 'café' } }), 'latin1')
  const { status, error, names } = await answer(['a'], {}, { body })
  assert.deepEqual([status, error, names], [400, 'Invalid JSON body: expected UTF-8', []])
})

test('a signature reads fields as they would be sent', () => {
  const signatureOf = (fields) =>
    turnkeep.questionInteractionContentSignature({ kind: 'question', title: 'When?', fields })
  const fields = [{ type: 'text', name: 'when', default: new Date(0) }]
  assert.equal(signatureOf(fields), signatureOf(JSON.parse(JSON.stringify(fields))))
})

test('a reconcile that returns nothing leaves the answer unsettled', async () => {
  for (const nothing of [undefined, null]) {
    const faultAt = (_, name) => name === 'reconcile' && (() => nothing)
    const { code, logs } = await answer([], {}, { durable: true, faultAt })
    assert.deepEqual([code, logs], ['INTERACTION_RECONCILIATION_PENDING', []])
  }
})
