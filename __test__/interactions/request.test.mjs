import assert from 'node:assert/strict'
import { test } from 'node:test'

import { parseInteractionRequest } from 'turnkeep/interactions'

import { createRandom } from '../support/random.mjs'
import { question, signed } from './support/asks.mjs'
import { createValues } from './support/values.mjs'

const PREFIX = 'malformed interaction request: '
const base = question('a')
const parse = (request) => parseInteractionRequest({ request })

const range = (length, item) => Array.from({ length }, (_, index) => item(index))
const record = (length) => Object.fromEntries(range(length, (index) => [`k${index}`, index]))
const nested = (depth) => (depth === 0 ? 0 : [nested(depth - 1)])
const options = (...values) => values.map((value) => ({ value, label: value }))

const field = (type, more) => ({ answerSpec: { fields: [{ name: 'f', label: 'F', type, ...more }] } })
const select = (more) => field('select', { options: options('x', 'y'), ...more })
const input = (value) => ({ subject: { type: 'tool', toolName: 'shell', input: value } })
const accepting = (data) => ({ default: { outcome: 'accepted', data } })
const granting = (grant, more) => ({
  kind: 'permission',
  ...field('select', { name: 'grant', options: options('allow_once', 'allow_session', 'allow_always', 'deny', 'x') }),
  ...accepting({ grant }),
  ...more,
})
const manyValues = (last) => [...range(7, () => range(1024, () => 0)), range(last, () => 0)]

const FIELD = '.answerSpec.fields[0]'

/** Each row: where the error points, a change that is just allowed, and one that is just refused. */
const RULES = [
  ['.kind', { kind: '😀'.repeat(256) }, { kind: `${'😀'.repeat(256)}x` }],
  ['.kind', { kind: '\u0085plan' }, { kind: '\ufeffplan' }],
  ['.title', { title: ' ' }, { title: '' }],
  ['.body', { body: 'é'.repeat(16_384) }, { body: 'x'.repeat(16_385) }],
  ['.body', { body: '' }, { body: null }],
  ['.extra', {}, { extra: 1 }],
  ['.timeoutMs', { timeoutMs: 2 ** 53 - 1 }, { timeoutMs: 2 ** 53 }],
  ['.timeoutMs', { timeoutMs: 1 }, { timeoutMs: 1.5 }],
  ['.onTimeout', { onTimeout: 'wait' }, { onTimeout: 'retry' }],
  ['.binding.interactionId', {}, { id: 'b' }],
  ['.binding.runId', {}, { binding: { interactionId: 'a' } }],
  ['.responseScopes', { responseScopes: ['session'] }, { responseScopes: [] }],
  ['.allowedOutcomes', { allowedOutcomes: ['declined', 'accepted'] }, { allowedOutcomes: ['declined', 'declined'] }],
  ['.subject.type', { subject: { type: 'resource', uri: '' } }, { subject: { type: 'page', uri: '' } }],
  [
    '.subject.path',
    { subject: { type: 'file', path: 'a', preview: '' } },
    { subject: { type: 'command', command: '', path: 'a' } },
  ],
  ['.subject.input', input(nested(16)), input(nested(17))],
  ['.subject.input', input(record(256)), input(record(257))],
  ['.subject.input', input(range(1024, String)), input(range(1025, String))],
  ['.subject.input', input({ ['k'.repeat(512)]: 1 }), input({ ['k'.repeat(513)]: 1 })],
  ['.subject.input', input(manyValues(1006)), input(manyValues(1007))],
  [
    '.answerSpec.fields',
    { answerSpec: { fields: [] } },
    { answerSpec: { fields: range(2, () => base.answerSpec.fields[0]) } },
  ],
  [`${FIELD}.name`, field('text', { name: 'toString' }), field('text', { name: 'constructor' })],
  [`${FIELD}.maxLength`, field('secret', { maxLength: 16_384 }), field('secret', { maxLength: 16_385 })],
  [`${FIELD}.default`, field('text', { maxLength: 2, default: '😀' }), field('text', { maxLength: 1, default: '😀' })],
  [`${FIELD}.default`, field('boolean', { default: false }), field('secret', { default: '' })],
  [`${FIELD}.max`, field('number', { min: 1, max: 1 }), field('number', { min: 1, max: 0.5 })],
  [`${FIELD}.default`, field('number', { min: -1, default: -1 }), field('number', { max: -1, default: 0 })],
  [`${FIELD}.options`, select({ options: options('é', 'e\u0301') }), select({ options: options('é', 'é') })],
  [
    `${FIELD}.options`,
    select({ options: options(...range(1024, String)) }),
    select({ options: options(...range(1025, String)) }),
  ],
  [`${FIELD}.default`, select({ multi: true, default: ['y', 'x'] }), select({ default: ['y', 'x'] })],
  [`${FIELD}.default`, select({ multi: true, default: ['x'] }), select({ multi: true, default: ['x', 'x'] })],
  [`${FIELD}.default`, select({ default: [] }), select({ required: true, default: [] })],
  [`${FIELD}.default`, select({ allowCustom: true, default: ['z'] }), select({ default: ['z'] })],
  ['.default', { onTimeout: 'default', default: { outcome: 'cancelled' } }, { onTimeout: 'default' }],
  [
    '.default.outcome',
    { default: { outcome: 'declined' } },
    { default: { outcome: 'declined' }, allowedOutcomes: ['accepted'] },
  ],
  [
    '.default.data',
    { default: { outcome: 'declined', data: {} } },
    { default: { outcome: 'declined', data: { note: '' } } },
  ],
  ['.default.data.choice', accepting({ choice: ['SQLite'] }), accepting({ choice: '' })],
  ['.default.data.other', accepting({ choice: ['SQLite'], note: '' }), accepting({ choice: ['SQLite'], other: '' })],
  ['.default.data.f', { ...field('number'), ...accepting({ f: 0 }) }, { ...field('number'), ...accepting({ f: '0' }) }],
  ['.default.data.f', { ...field('secret'), ...accepting({}) }, { ...field('secret'), ...accepting({ f: 'hunter2' }) }],
  [
    '.default.data.f',
    { ...select({ allowCustom: true }), ...accepting({ f: [' z'] }) },
    { ...select({ allowCustom: true }), ...accepting({ f: [' '] }) },
  ],
  ['.default.data.grant', granting(['allow_once']), granting(['allow_session'])],
  [
    '.default.data.grant',
    granting(['allow_always'], { responseScopes: ['persistent'] }),
    granting(['allow_once'], { responseScopes: ['persistent'] }),
  ],
  ['.default.data.grant', granting(['deny']), granting(['x'])],
  ['', { title: '😀' }, { title: '\ud83d' }],
]

test('each rule of the schema has its edge in the right place, and its error names the property', () => {
  for (const [path, allowed, refused] of RULES) {
    const request = signed({ ...base, ...allowed })
    assert.equal(parse(request).error, undefined)
    assert.deepEqual(JSON.parse(JSON.stringify(parse(request).value)), request)
    const { error } = parse(signed({ ...base, ...refused }))
    assert.ok(error?.startsWith(`${PREFIX}request${path} `), `${path}: ${error}`)
    assert.doesNotMatch(error, /hunter2|requestDigest/)
  }
})

test('a request comes back as a copy in the schema’s order, with the caller’s tool input', () => {
  const request = signed({ ...accepting({ choice: ['SQLite'] }), ...input({ b: 1, a: 2 }), ...base })
  const { value } = parse(request)
  assert.equal(Object.keys(value).join(), 'id,kind,title,subject,answerSpec,default,binding,requestDigest')
  assert.notEqual(value.answerSpec.fields, request.answerSpec.fields)
  assert.equal(value.subject.input, request.subject.input)
  assert.equal(Object.getPrototypeOf(value.default.data), null)
})

test('a `__proto__` key is left out, but for in a tool’s input and in answers', () => {
  const withKey = (object) => ({ ...object, ...JSON.parse('{"__proto__":1}') })
  assert.deepEqual(parse(withKey({ ...base, binding: withKey(base.binding) })), { succeeded: true, value: base })

  const request = signed({ ...base, ...input([withKey({ requestDigest: 1 })]) })
  assert.equal(parse(request).succeeded, true)
  assert.match(parse({ ...request, ...input([{ requestDigest: 1 }]) }).error, /does not match/)
  assert.match(parse(signed({ ...base, ...accepting(withKey({ choice: ['SQLite'] })) })).error, /reserved name/)
})

test('the digest covers every value, in the form of RFC 8785', () => {
  const { json, record } = createValues(createRandom())
  const wellFormed = (value) => JSON.parse(JSON.stringify(value).replace(/\\ud83.|\\ude00/g, '\uFB33'))
  let accepted = 0
  for (let round = 0; round < 400; round++) {
    const value = wellFormed({ ...record(json), '😀': 1e21, '\uFB33': 1e-7, 10: 0.1 + 0.2, 9: '\x7f\b' })
    const request = signed({ ...base, ...input(value) })
    const { error } = parse(request)
    if (error?.includes('512 characters')) continue
    assert.equal(error, undefined)
    assert.equal(
      parse({ ...request, ...input({ ...value, 10: 0.3 }) }).error,
      `${PREFIX}request.requestDigest does not match the content`,
    )
    accepted++
  }
  assert.ok(accepted > 300)
  assert.equal(parse({ ...base, requestDigest: base.requestDigest.toUpperCase() }).succeeded, false)
})

test('a value that JSON would drop or change is refused, and never throws', () => {
  const cycle = {}
  cycle.self = cycle
  const disguised = { toJSON: () => null }
  for (const value of [
    undefined,
    NaN,
    Infinity,
    1n,
    Symbol(),
    () => {},
    new Date(),
    new Map(),
    Array(1),
    disguised,
    cycle,
  ]) {
    const { error } = parse({ ...signed({ ...base, ...input(null) }), ...input(value) })
    assert.match(error, /^malformed interaction request: request must be JSON data/)
  }
})

test('an event with no request says so', () => {
  for (const data of [undefined, null, {}, { request: null }, { request: 'a' }]) {
    assert.deepEqual(parseInteractionRequest(data), {
      succeeded: false,
      error: 'interaction event carried no request object',
    })
  }
  assert.equal(parse([]).error, `${PREFIX}request must be an object`)
})
