// A crash of the addon ends this file's process, and an unhandled rejection fails its test.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, mock, test } from 'node:test'
import { runInNewContext } from 'node:vm'

import * as turnkeep from 'turnkeep'
import * as host from 'turnkeep/host'

import { createRandom } from '../support/random.mjs'

// Some of the strings below are taken for paths.
const scratch = mkdtempSync(join(tmpdir(), 'turnkeep-'))
process.chdir(scratch)
after(() => {
  process.chdir(tmpdir())
  rmSync(scratch, { recursive: true })
})
for (const level of ['warn', 'error']) mock.method(console, level, () => {})

const thrown = new Error('from the argument')
const fail = () => {
  throw thrown
}

function detached() {
  const bytes = new Uint8Array(8)
  structuredClone(bytes, { transfer: [bytes.buffer] })
  return bytes
}

function revoked() {
  const { proxy, revoke } = Proxy.revocable({}, {})
  revoke()
  return proxy
}

function nested(depth) {
  let value = {}
  for (let level = 0; level < depth; level++) value = { cause: value, data: value, fields: [value] }
  return value
}

function cyclic() {
  const value = { id: 'x', kind: 'question', outcome: 'accepted' }
  return Object.assign(value, {
    cause: value,
    data: value,
    request: value,
    answerSpec: value,
    fields: [value],
    files: [value],
  })
}

/** An object whose every property is `value`, so that whatever a function reads from its options is wrong. */
const everyKeyIs = (value) =>
  new Proxy({}, { get: (_, key) => (key === 'then' || key === 'postgres' ? undefined : value) })

const SIMPLE = [undefined, null, true, 0, -1, 1.5, NaN, 2 ** 53, 10n, Symbol('s'), 'x', '\ud83d', 'x\0', fail, () => {}]
const WRONG = [
  ...SIMPLE,
  ...SIMPLE.map(everyKeyIs),
  ...SIMPLE.map((value) => [value]),
  ...SIMPLE.map((value) => everyKeyIs([everyKeyIs(value)])),
  Object.freeze({}),
  Object.freeze([]),
  Object.create(null),
  new Map([[1, 2]]),
  new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : fail()), ownKeys: fail, has: fail }),
  revoked(),
  detached(),
  new Uint8Array(new SharedArrayBuffer(8)),
  runInNewContext('new Uint8Array(8)'),
  cyclic(),
  nested(50_000),
]

const random = createRandom()

function* argumentLists(arity) {
  for (const value of WRONG) yield Array.from({ length: arity }, () => value)
  if (arity > 1) for (let round = 0; round < 200; round++) yield Array.from({ length: arity }, () => random.pick(WRONG))
}

/** Gives the objects that the calls returned. */
async function abuse(name, callee, receiver) {
  const isClass = /^[A-Z]/.test(name)
  const returned = []
  for (const args of argumentLists(callee.length + 1)) {
    try {
      const result = isClass ? Reflect.construct(callee, args) : callee.apply(receiver, args)
      const isArgument = args.includes(result)
      if (!isArgument) returned.push(result instanceof Promise ? await result : result)
    } catch (error) {
      assert.ok(error instanceof Error, `${name} threw a ${typeof error}`)
      assert.doesNotMatch(
        error.message,
        /panic|unreachable|out of bounds|Failed to (convert|get)/i,
        `${name}: ${error.message}`,
      )
    }
  }
  return returned
}

const methodsOf = (object) =>
  [...Object.keys(object), ...Object.getOwnPropertyNames(Object.getPrototypeOf(object) ?? {})].filter(
    (key) => !(key in Object.prototype) && key !== 'close' && typeof object[key] === 'function',
  )

for (const [name, exported] of Object.entries({ ...turnkeep, ...host })) {
  if (typeof exported !== 'function') continue
  test(`${name} and what it makes answer wrong arguments with an error or a result`, async () => {
    const returned = await abuse(name, exported)
    if (!/^(create|open|s3|TurnStreamDO)/.test(name)) return
    const [made] = returned.filter((value) => Object(value) === value)
    for (const method of made ? methodsOf(made) : []) await abuse(method, made[method], made)
    for (const opened of name.startsWith('open') ? returned : []) await opened.close()
  })
}
