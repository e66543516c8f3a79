import assert from 'node:assert/strict'

import * as ours from 'turnkeep/interactions'

import { question, signed } from '../../__test__/interactions/support/asks.mjs'
import { importOriginal } from '../../__test__/peers/index.mjs'
import {
  compareAsync,
  distinctQuestions,
  encode,
  listOf,
  scriptedConnection,
} from '../support/interactions-sidecar.mjs'

export const title = 'Interactions, function by function'

const PREDICATE = { extraMicros: 0.5 }
const BUILDER = { extraMicros: 2 }

const range = (length, item) => Array.from({ length }, (_, index) => item(index))

const ask = question('3f2b8c1e-7a44-4c1b-9a57-0d6c1f0e2b19')
const wideAsk = signed({
  ...ask,
  answerSpec: { fields: range(200, (index) => ({ ...ask.answerSpec.fields[0], name: `field${index}` })) },
})
const answers = { choice: ['SQLite'], note: 'Keep it small' }
const manyAnswers = Object.fromEntries(range(1000, (index) => [`field${index}`, index % 2 ? 'text' : ['a', 'b']]))
const asks = distinctQuestions(1000)

function synchronousCases() {
  const [card, wideCard, ...cards] = [ask, wideAsk, ...asks].map(ours.interactionFromWireRequest)
  const [field] = card.fields
  const part = ours.interactionToPersistedPart(ask, 'answered', undefined, answers)
  const transcript = asks.map((one, index) =>
    index % 4 ? { type: 'text', text: one.title } : ours.interactionToPersistedPart(one, 'answered'),
  )
  const answersById = Object.fromEntries(asks.map(({ id }) => [id, answers]))
  return [
    [PREDICATE, 'isRenderableInteractionKind', '', 'plan'],
    [PREDICATE, 'isSafeInteractionFieldKey', '', 'choice'],
    [PREDICATE, 'isSafeInteractionFieldKey', '1,000 characters', 'k'.repeat(1000)],
    [PREDICATE, 'isTerminalInteractionStatus', '', 'answered'],
    [PREDICATE, 'canTransitionInteractionStatus', '', 'pending', 'answered'],
    [PREDICATE, 'cancelStatusFor', '', 'timeout'],
    [PREDICATE, 'fieldAcceptsFreeText', '', field],
    [PREDICATE, 'interactionPartKey', '', ask.id],
    [PREDICATE, 'noticePartKey', '', ask.id],
    [PREDICATE, 'isTerminalSidecarState', '', { state: 'completed', activeExecutionId: null }],
    [BUILDER, 'noticePart', '', 'warning', ask.id, 'The sandbox restarted'],
    [BUILDER, 'composerAnswerData', '', field, 'MySQL'],
    [BUILDER, 'parseInteractionCancel', '', { id: ask.id, reason: 'timeout' }],
    [BUILDER, 'interactionFromWireRequest', '', ask],
    [BUILDER, 'validateInteractionAnswerBody', '1,000 fields', { id: ask.id, outcome: 'accepted', data: manyAnswers }],
    [BUILDER, 'parseInteractionAnswers', '2 fields', answers],
    [BUILDER, 'parseInteractionAnswers', '1,000 fields', manyAnswers],
    [BUILDER, 'interactionToPersistedPart', '2 answers', ask, 'answered', undefined, answers],
    [BUILDER, 'interactionToPersistedPart', '1,000 answers', ask, 'answered', undefined, manyAnswers],
    [BUILDER, 'persistedPartToInteraction', '2 answers', part],
    [BUILDER, 'persistedPartToInteraction', '1,000 answers', { ...part, answers: manyAnswers }],
    [BUILDER, 'stampInteractionAnswers', '4 parts', transcript.slice(0, 4), answersById],
    [BUILDER, 'stampInteractionAnswers', '1,000 parts', transcript, answersById],
    [BUILDER, 'composerAnswerDeliveries', '1 ask', [card]],
    [BUILDER, 'composerAnswerDeliveries', '1,000 asks', cards],
    [BUILDER, 'questionInteractionContentSignature', '2 fields', card],
    [BUILDER, 'questionInteractionContentSignature', '200 fields', wideCard],
    [BUILDER, 'dedupeQuestionInteractionsByContent', '3 asks', [card, cards[0], card]],
    [BUILDER, 'dedupeQuestionInteractionsByContent', '1,000 different asks', cards],
    [
      BUILDER,
      'dedupeQuestionInteractionsByContent',
      '1,000 copies of one ask',
      cards.map(({ id }) => ({ ...card, id })),
    ],
    [BUILDER, 'dedupeQuestionInteractionsByContent', '1,000 plans', cards.map((one) => ({ ...one, kind: 'plan' }))],
  ]
}

function sidecarCases() {
  const session = (interactions) => ({ state: 'running', activeExecutionId: 'execution-1', interactions })
  const aborted = (interactions) => encode({ data: { cancelled: true, session: session(interactions) } })
  const accepted = encode({ data: { ok: true } })
  return [
    ['listSessionInteractions', '1 ask', 400, listOf([ask])],
    ['listSessionInteractions', '1,000 asks', 5, listOf(asks)],
    ['respondToSessionInteraction', '2 fields', 400, accepted, { id: ask.id, outcome: 'accepted', data: answers }],
    [
      'respondToSessionInteraction',
      '1,000 fields',
      50,
      accepted,
      { id: ask.id, outcome: 'accepted', data: manyAnswers },
    ],
    ['getSessionState', 'no asks', 400, encode({ data: session([]) })],
    ['getSessionState', '1,000 asks', 5, encode({ data: session(asks) })],
    ['abortSession', 'no asks', 400, aborted([])],
    ['abortSession', '1,000 asks', 5, aborted(asks)],
  ]
}

export default async function run(bench) {
  const original = await importOriginal('interactions')

  for (const [target, name, input, first, second, third, fourth] of synchronousCases()) {
    const [ourFunction, peerFunction] = [ours[name], original[name]]
    bench.call({
      name: input ? `${name}, ${input}` : name,
      ours: () => ourFunction(first, second, third, fourth),
      peer: () => peerFunction(first, second, third, fourth),
      target,
    })
  }

  const gone = { code: 'NOT_FOUND', message: 'No such ask', status: 404 }
  const options = { resolveConnection: async () => ({ ok: false, unavailable: 'NO_SANDBOX' }) }
  // Timed in rounds, with a collection between them: in a tight loop, either side pays for the other's dead responses.
  await compareAsync(bench, {
    name: 'mapInteractionRespondFailure',
    times: 400,
    ours,
    original,
    prepare: (implementation) => () => implementation.mapInteractionRespondFailure(gone).status,
  })
  bench.call({
    name: 'createInteractionAnswerRoute',
    ours: () => ours.createInteractionAnswerRoute(options),
    peer: () => original.createInteractionAnswerRoute(options),
    check: (actual, expected) => assert.deepEqual(Object.keys(actual), Object.keys(expected)),
    target: BUILDER,
  })

  // The original's schema is in a package that is not published, so these have no peer.
  for (const request of [ask, wideAsk]) {
    assert.deepEqual(ours.parseInteractionRequest({ request }), { succeeded: true, value: request })
    const name = `parseInteractionRequest, ${request.answerSpec.fields.length} fields`
    bench.call({ name, ours: () => ours.parseInteractionRequest({ request }) })
  }

  for (const [name, input, times, reply, response] of sidecarCases()) {
    const connection = scriptedConnection([reply])
    const prepare = (implementation) => () => implementation[name](connection, response)
    await compareAsync(bench, { name: `${name}, ${input}`, times, ours, original, prepare })
  }
}
