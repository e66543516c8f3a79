import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { test } from 'node:test'

import * as ours from 'turnkeep/interactions'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { question } from './support/asks.mjs'
import { createValues, outcomeOf } from './support/values.mjs'

const original = await importOriginal('interactions')
const random = createRandom()
const { pick, list, string } = random
const { key, json, mostly, answers, kind, status, field, card, request, part } = createValues(random)

const ROUNDS = 600

/** The original lets through numbers that JSON cannot carry, which is a listed difference. */
function sendableAnswers() {
  const data = answers()
  const hasNonFinite = Object.values(data ?? {}).some((value) => typeof value === 'number' && !Number.isFinite(value))
  return hasNonFinite ? undefined : data
}

function cardsWithRepeats() {
  const cards = list(3, card)
  const respelled = (one) => ({
    ...one,
    id: string(),
    title: pick([one.title, `\n${one.title}\u00a0`]),
    fields: one.fields.map((each) => Object.fromEntries(Object.entries(each).reverse())),
  })
  return [...cards, ...cards.map(respelled)]
}

const ARGUMENTS = {
  isRenderableInteractionKind: () => [kind()],
  isSafeInteractionFieldKey: () => [key()],
  isTerminalInteractionStatus: () => [status()],
  canTransitionInteractionStatus: () => [status(), status()],
  cancelStatusFor: () => [mostly('timeout', 'Timeout', string())],
  fieldAcceptsFreeText: () => [field()],
  composerAnswerData: () => [field(), string()],
  composerAnswerDeliveries: () => [list(4, card)],
  interactionPartKey: () => [string()],
  noticePartKey: () => [string()],
  noticePart: () => [pick(['warning', 'auto-declined']), string(), string()],
  parseInteractionAnswers: () => [answers()],
  parseInteractionCancel: () => [mostly({ id: mostly(string()), reason: json() })],
  interactionFromWireRequest: () => [request()],
  interactionToPersistedPart: () => [request(), status(), json(), pick([answers(), undefined])],
  persistedPartToInteraction: () => [part()],
  stampInteractionAnswers: () => [list(4, part), { a: answers(), b: undefined, [string()]: answers() }],
  questionInteractionContentSignature: () => [card()],
  dedupeQuestionInteractionsByContent: () => [cardsWithRepeats()],
  validateInteractionAnswerBody: () => [
    { id: mostly(string()), outcome: mostly('accepted', 'declined', 'cancelled'), data: sendableAnswers(), more: 1 },
  ],
  isTerminalSidecarState: () => [
    {
      state: mostly('completed', 'failed', 'aborted', 'expired', 'idle', 'terminal', 'running'),
      activeExecutionId: mostly(undefined, null, '', 'execution-1'),
      reconnectable: mostly(undefined, undefined, true, false),
      outstandingInteractions: mostly(undefined, [], [], [{}]),
    },
  ],
}

for (const [name, makeArguments] of Object.entries(ARGUMENTS)) {
  test(`${name} agrees with the original`, () => {
    for (let round = 0; round < ROUNDS; round++) {
      const args = makeArguments()
      const [actual, expected] = [ours, original].map((side) => outcomeOf(() => side[name](...args)))
      assertSame(actual, expected, args)
    }
  })
}

test('the exports are the original’s', () => {
  const describe = (module) =>
    Object.entries(module).map(([name, value]) => [name, typeof value === 'function' ? value.length : value])
  assert.deepEqual(describe(ours), describe(original))
})

test('the caller’s objects are shared or copied as in the original', () => {
  const ask = question('a')
  const choice = ['SQLite']
  const [text, card] = [{ type: 'text' }, ours.interactionFromWireRequest(ask)]
  const stored = ours.interactionToPersistedPart(ask, 'answered', undefined, { choice })

  assert.equal(card.fields, ask.answerSpec.fields)
  assert.equal(ours.persistedPartToInteraction(stored).fields, ask.answerSpec.fields)
  assert.equal(ours.dedupeQuestionInteractionsByContent([card, { ...card }])[0], card)
  assert.equal(ours.composerAnswerDeliveries([card])[0].field, card.fields[1])
  assert.equal(ours.stampInteractionAnswers([text], {})[0], text)
  assert.equal(
    ours.validateInteractionAnswerBody({ id: 'a', outcome: 'accepted', data: { choice } }).data.choice,
    choice,
  )
  assert.notEqual(stored.answers.choice, choice)
})

test('verdicts and key orders stay right once more have been seen than are remembered', () => {
  for (let index = 0; index < 5000; index++) {
    assert.equal(ours.isSafeInteractionFieldKey(index % 2 ? `key-${index}` : `key ${index}`), index % 2 === 1)
    if (index % 4) continue
    const card = { kind: 'question', title: 'Which?', fields: [{ [`m${index}`]: 1, z: 2, m5: 3, A: 4 }] }
    assert.equal(ours.questionInteractionContentSignature(card), original.questionInteractionContentSignature(card))
  }
})

test(
  'a signature follows the runtime’s locale, as the original’s does',
  { skip: process.platform === 'win32' && 'needs LC_ALL' },
  () => {
    const script = `
    import * as ours from 'turnkeep/interactions'
    import { importOriginal } from '../peers/index.mjs'
    const card = { kind: 'question', title: 'Which?', fields: [{ z: 1, aa: 2, b: 3, B: 4 }] }
    const sides = [ours, await importOriginal('interactions')]
    console.log(JSON.stringify(sides.map((side) => side.questionInteractionContentSignature(card))))`
    const output = execFileSync(process.execPath, ['--input-type=module', '--eval', script], {
      cwd: new URL('.', import.meta.url),
      env: { ...process.env, LC_ALL: 'da_DK.UTF-8' },
    })
    const [actual, expected] = JSON.parse(output)
    assert.equal(actual, expected)
    assert.match(actual, /"z":1,"aa":2/)
  },
)
