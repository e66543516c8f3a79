// Seeded values, from valid to plainly wrong, in the places that the helpers read.
import { question } from './asks.mjs'

const KEYS = ['a', 'B', 'b', 'aa', 'ch', 'z', 'q_0', 'q-0', '2', '10', '02', 'toJSON', 'a\0', 'prototype']

export function createValues(random) {
  const { pick, chance, list, string, number } = random
  const key = () => (chance(0.7) ? pick(KEYS) : string())
  const record = (value) => Object.fromEntries(list(4, () => [key(), value()]))

  function json(depth = 0) {
    if (depth > 2 || chance(0.5)) return pick([string(), string(), number(), true, false, null, undefined])
    return chance(0.4) ? list(3, () => json(depth + 1)) : record(() => json(depth + 1))
  }

  const mostly = (...usual) => (chance(0.85) ? pick(usual) : json())
  const prose = () => list(4, () => pick([string(), ' ', 'Which', 'one?'])).join('')
  const answer = () => mostly(string(), number(), chance(0.5), list(3, string))
  const answers = () => mostly(Object.fromEntries(list(3, () => [chance(0.9) ? pick(KEYS) : string(), answer()])))
  const kind = () => mostly('question', 'question', 'plan', 'permission', 'Question')
  const status = () => mostly('pending', 'answered', 'declined', 'cancelled', 'expired')
  const field = () => ({
    ...record(json),
    type: mostly('text', 'select', 'secret', 'number'),
    name: string(),
    allowCustom: mostly(true, false, undefined),
  })
  const card = () => ({
    id: string(),
    kind: kind(),
    title: prose(),
    body: pick([prose(), undefined]),
    fields: list(3, field),
    status: 'pending',
  })
  const request = () => ({ ...question('a'), id: mostly(string()), kind: kind(), body: mostly(string(), undefined) })
  const part = () => ({
    type: pick(['interaction', 'interaction', 'interaction', ['interaction'], 'text', undefined]),
    id: mostly('a', 'b', 'toString', string()),
    kind: kind(),
    title: mostly(string()),
    body: json(),
    answerSpec: mostly({ fields: mostly(list(2, field)) }),
    status: status(),
    answers: pick([answers(), undefined]),
    cancelReason: json(),
  })
  return { key, json, record, mostly, prose, answers, kind, status, field, card, request, part }
}

/** What a call returned, or what it threw. */
export function outcomeOf(call) {
  try {
    return { returned: call() }
  } catch (error) {
    return { threw: error.name, message: error.message }
  }
}
