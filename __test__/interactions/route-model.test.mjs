// The answer route beside a plain model of docs/interactions.md, with a failure at every step.
import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as turnkeep from 'turnkeep/interactions'

import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { answerRequest, question } from './support/asks.mjs'
import { createWorld, HOOK_FAULTS, SIDECAR_FAULTS, simulate } from './support/simulation.mjs'
import { connectionTo, createSidecar } from './support/stand-in.mjs'

const BODY = { id: 'a', outcome: 'accepted', attemptKey: 'k' }
const isGone = (status) => status === 404 || status === 410

function refusalOf(status) {
  if (isGone(status)) return 'INTERACTION_EXPIRED'
  return { 400: 'INVALID_INTERACTION_ANSWER', 501: 'INTERACTIONS_UNSUPPORTED' }[status] ?? 'INTERACTION_UPSTREAM_FAILED'
}

/** Answers ask `a` in `world`, and gives the reply's code. Asks with one title are duplicates. */
async function model({ fetchImpl, options: { beforeAnswer, durable } }) {
  const call = (init) => fetchImpl('', init).catch(() => Response.error())
  const send = async (id) => (await call({ body: JSON.stringify({ id }) })).status
  async function list() {
    const response = await call({})
    return { status: response.status, asks: (await response.json().catch(() => ({}))).data?.interactions }
  }
  async function run(hook, args) {
    try {
      return (await hook({ request: {}, ...args })) ?? true
    } catch {
      return false
    }
  }

  const first = await list()
  if (!first.asks && (beforeAnswer || durable)) return refusalOf(first.status)
  const ask = first.asks?.find(({ id }) => id === 'a')
  const duplicatesIn = (asks = []) =>
    asks.filter(({ id, title }) => id !== 'a' && title === ask?.title).map(({ id }) => id)
  if (beforeAnswer && !ask && !durable) return 'INTERACTION_EXPIRED'
  if (beforeAnswer && ask && !(await run(beforeAnswer))) return 'INTERACTION_BEFORE_ANSWER_FAILED'
  if (durable && !(await run(durable.prepare))) return 'INTERACTION_PREPARE_FAILED'

  let status = durable && !ask ? 404 : await send('a')
  if (status === 409 && (await list()).asks?.every(({ id }) => id !== 'a')) status = 404
  if (status !== 200) {
    if (!durable) return refusalOf(status)
    if ((await run(durable.reconcile)).settled) return 'idempotent'
    if (isGone(status)) return 'INTERACTION_RECONCILIATION_PENDING'
    await run(durable.fail)
    return refusalOf(status)
  }

  let open = (await list()).asks
  const duplicateIds = []
  for (const id of duplicatesIn(open ?? first.asks)) {
    open = undefined
    status = await send(id)
    if (status === 200) duplicateIds.push(id)
    if (status === 409) open = (await list()).asks
    const wentAway = isGone(status) || (open && !duplicatesIn(open).includes(id))
    if (status !== 200 && !wentAway) break
    open = undefined
  }
  if (status !== 200 || duplicateIds.length > 0) open ??= (await list()).asks
  if (open?.some(({ id }) => id === 'a') || duplicatesIn(open).length > 0) return 'INTERACTION_STILL_PENDING'
  const isSaved = !durable || ((await run(durable.acknowledge, { duplicateIds })) && (await run(durable.finalize)))
  return isSaved ? 'ok' : 'INTERACTION_FINALIZE_FAILED'
}

const outline = (steps) => steps.map(({ name, details }) => (name === 'acknowledge' ? details.duplicateIds : name))
const faultsFor = (name) => (/^(list|answer )/.test(name) ? SIDECAR_FAULTS : HOOK_FAULTS)

/** `faults` has the name of a fault for each step's number. Gives the steps that were taken. */
async function holdToModel(setting, faults) {
  const scenario = { ...setting, body: BODY, faultAt: (number, name) => faultsFor(name)[faults[number]] }
  const world = createWorld(scenario)
  const expected = { reply: await model(world), steps: outline(world.steps) }
  const { body, steps } = await simulate(turnkeep, scenario)
  const { code, idempotent } = JSON.parse(body)
  const input = { ...setting, asks: setting.asks.map(({ id }) => id), faults }
  assertSame({ reply: code ?? (idempotent ? 'idempotent' : 'ok'), steps: outline(steps) }, expected, input)
  return steps
}

const other = question('other', 'Which region?')
const SETTINGS = [[other], [other, question('a')], [question('b'), question('a'), other, question('c')]].flatMap(
  (asks) =>
    [{}, { beforeAnswer: true }, { durable: true, settled: true }, { beforeAnswer: true, durable: true }].flatMap(
      (hooks) => [false, true].map((wedged) => ({ asks, wedged, ...hooks })),
    ),
)

test('each failure at each step ends as the model says', async () => {
  for (const setting of SETTINGS) {
    for (const [number, { name }] of (await holdToModel(setting, {})).entries()) {
      for (const fault of Object.keys(faultsFor(name))) await holdToModel(setting, { [number]: fault })
    }
  }
})

test('failures while recovering from failures end as the model says', async () => {
  const random = createRandom()
  for (let round = 0; round < 400; round++) {
    const setting = random.pick(SETTINGS)
    const faults = {}
    let steps = await holdToModel(setting, faults)
    for (let number = random.below(steps.length); number < steps.length; number += 1 + random.below(2)) {
      faults[number] = random.pick(Object.keys(faultsFor(steps[number].name)))
      steps = await holdToModel(setting, faults)
    }
  }
})

test('under any interleaving of rival answers, each ask is answered once and acknowledged once', async () => {
  const random = createRandom()
  const ids = ['a', 'b', 'c', 'd']
  for (let round = 0; round < 60; round++) {
    const sidecar = createSidecar(ids.map((id) => question(id)))
    const dawdle = async () => {
      while (random.chance(0.7)) await new Promise(setImmediate)
    }
    async function fetchImpl(_url, { body }) {
      await dawdle()
      const response = body ? sidecar.respond(JSON.parse(body)) : sidecar.list()
      await dawdle()
      return response
    }
    const acknowledged = []
    const route = turnkeep.createInteractionAnswerRoute({
      resolveConnection: async () => ({ ok: true, connection: connectionTo(fetchImpl) }),
      durable: {
        prepare: dawdle,
        reconcile: () => ({ settled: true }),
        acknowledge: ({ answer, duplicateIds }) => acknowledged.push(answer.id, ...duplicateIds),
        finalize: dawdle,
      },
    })
    const responses = await Promise.all(ids.map(() => route.answer(answerRequest({ ...BODY, id: random.pick(ids) }))))
    assert.deepEqual(new Set(responses.map(({ status }) => status)), new Set([200]))
    assert.deepEqual(sidecar.answers.map(({ id }) => id).sort(), ids)
    assert.deepEqual(acknowledged.sort(), ids)
  }
})
