import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as ours from 'turnkeep/interactions'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { answerRequest, question } from './support/asks.mjs'
import { createWorld, describeResponse, HOOK_FAULTS, SIDECAR_FAULTS, simulate } from './support/simulation.mjs'
import { createValues } from './support/values.mjs'

const original = await importOriginal('interactions')
const random = createRandom()
const { pick, chance, list, string } = random
const { mostly, prose, field, answers } = createValues(random)

// Left out, as listed differences: 409, 410, a duplicate that is gone, and a list that fails after the answer.
const DUPLICATE_FAULTS = ['unreachable', 'acts, and the reply is lost', 'a proxy’s page', 'an empty 200', 400, 500, 501]
const SHARED_FAULTS = [...DUPLICATE_FAULTS, 404]

function randomAsks(id) {
  const content = { kind: 'question', title: prose(), body: prose(), answerSpec: { fields: list(2, field) } }
  const reversed = content.answerSpec.fields.map((one) => Object.fromEntries(Object.entries(one).reverse()))
  const variants = [
    {},
    { title: `\ufeff${content.title}\t`, timeoutMs: 5 },
    { answerSpec: { fields: reversed } },
    { answerSpec: { fields: [...reversed, {}] } },
    { body: pick([undefined, null, '', 0, 'More']) },
    { title: `${content.title}\u0085` },
    { kind: 'plan' },
  ]
  const asks = list(4, (index) => ({ id: `${string()}#${index}`, ...content, ...pick(variants) }))
  if (chance(0.85))
    asks.splice(random.below(asks.length + 1), 0, { id, ...content, ...(chance(0.2) && pick(variants)) })
  return asks
}

function randomScenario() {
  const id = pick(['a', 'a', string()])
  const plans = Array.from({ length: 16 }, () => {
    return (
      chance(0.15) && {
        shared: pick(SHARED_FAULTS),
        duplicate: pick(DUPLICATE_FAULTS),
        hook: pick(['throws', 'rejects']),
      }
    )
  })
  function faultAt(number, name) {
    const plan = plans[number]
    if (!plan || (name === 'list' && number > 0)) return undefined
    if (name === 'list' || name === `answer ${id}`) return SIDECAR_FAULTS[plan.shared]
    return name.startsWith('answer ') ? SIDECAR_FAULTS[plan.duplicate] : HOOK_FAULTS[plan.hook]
  }
  const body = {
    threadId: string(),
    id,
    outcome: mostly('accepted', 'declined'),
    data: pick([answers(), undefined, { choice: [string()] }]),
    attemptKey: mostly(' attempt\n', string()),
  }
  const [wedged, beforeAnswer, durable, settled] = [0.1, 0.5, 0.6, 0.3].map(chance)
  return { asks: randomAsks(id), body, wedged, beforeAnswer, durable, settled, plans, faultAt }
}

test('an answer makes the original’s sidecar calls, hook calls, log lines and reply', async () => {
  const replies = new Set()
  for (let round = 0; round < 1200; round++) {
    const scenario = randomScenario()
    const actual = await simulate(ours, scenario)
    assertSame(actual, await simulate(original, scenario), scenario)
    replies.add(JSON.parse(actual.body).code)
  }
  assert.ok(replies.size >= 9, `the scenarios reached only ${[...replies]}`)
})

test('a body is judged as the original judges it, however it is spelled', async () => {
  const withData = (data) => `{"id":"a","outcome":"accepted","data":${data}}`
  const notAnswers = ['', 'null', '[]', '"a"', '7', '{', '{"id":"a",}', "{'id':'a'}", 'id=a&outcome=accepted']
  const bodies = [
    ...notAnswers,
    '{"id":"b","\\u0069d":"\\u0061","outcome":"\\u0061ccepted"}',
    ...['{"a":null,"a":1.0}', '{"a":1,"a":null}', '{"a b":1,"7":null}', '{"7":null,"7":1,"a b":1}'].map(withData),
    ...['{"__proto__":"x"}', '{"b":-0,"10":1E21,"9":1e-999,"a":["\\ud83d"]}', '{}', 'null', '{"a":[[]]}'].map(withData),
  ]
  for (const body of bodies) {
    const scenario = { asks: [question('a')], body }
    assertSame(await simulate(ours, scenario), await simulate(original, scenario), body)
  }
})

test('a list replies and logs as the original does', async () => {
  for (const fault of [undefined, ...Object.values(SIDECAR_FAULTS)]) {
    const asks = [...randomAsks('a'), null, 7]
    const observe = async (side) => {
      const { options, steps, logs } = createWorld({ asks, faultAt: () => fault })
      const response = await side.createInteractionAnswerRoute(options).list(new Request('http://127.0.0.1/'))
      return { ...(await describeResponse(response)), steps, logs }
    }
    assertSame(await observe(ours), await observe(original), asks)
  }
})

test('resolveConnection is asked, and obeyed, as in the original', async () => {
  const own = new Response(null, { status: 401 })
  const codes = ['NO_SANDBOX', 'NOT_IMPLEMENTED', 'INVALID_INTERACTION_ANSWER', '\ud83d']
  for (const verdict of [{ response: own }, ...codes.map((unavailable) => ({ unavailable }))]) {
    for (const intent of ['list', 'answer']) {
      const observe = async (side) => {
        const { options, logs } = createWorld({ asks: [] })
        const request = answerRequest({ id: 'a', outcome: 'declined', threadId: 't' })
        let asked
        options.resolveConnection = async function (args) {
          asked = { ...args, request: args.request === request, receiver: this === options }
          return { ok: false, ...verdict }
        }
        const response = await side.createInteractionAnswerRoute(options)[intent](request)
        return { asked, logs, response: response === own || (await describeResponse(response)) }
      }
      assertSame(await observe(ours), await observe(original), { verdict, intent })
    }
  }
})

test('hooks share objects, keep their receiver and may edit the answer, as in the original', async () => {
  const observe = async (side) => {
    const { options, sidecar } = createWorld({ asks: [question('a'), question('b')] })
    const prepared = new Map()
    const seen = []
    options.beforeAnswer = function (args) {
      args.answer.data.note = 'edited'
      seen.push({ args, receiver: this === options })
    }
    const record = function (args) {
      seen.push({ args, receiver: this === options.durable })
      return prepared
    }
    options.durable = Object.create({ prepare: record, acknowledge: record, finalize: record })
    const body = { id: 'a', outcome: 'accepted', data: { note: 'typed' }, attemptKey: 'k' }
    await side.createInteractionAnswerRoute(options).answer(answerRequest(body))

    const [first, , acknowledged] = seen.map(({ args }) => args)
    const sharing = seen.map(({ args, receiver }) => ({
      receiver,
      shared: Object.keys(first).filter((key) => args[key] === first[key]),
      listed: [args.answeredRequest, ...args.duplicateRequests].map((ask) => args.outstanding.indexOf(ask)),
      prepared: args.prepared === prepared,
      duplicateIds: args.duplicateIds === acknowledged.duplicateIds,
    }))
    return { sharing, answers: sidecar.answers }
  }
  assertSame(await observe(ours), await observe(original))
})
