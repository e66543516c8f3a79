import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { Readable } from 'node:stream'
import { test } from 'node:test'
import { runInNewContext } from 'node:vm'
import { Worker } from 'node:worker_threads'

import * as turnkeep from 'turnkeep/interactions'

import { answerRequest, question } from './support/asks.mjs'
import { createWorld, simulate } from './support/simulation.mjs'
import { connectionTo } from './support/stand-in.mjs'

const { createInteractionAnswerRoute, listSessionInteractions, questionInteractionContentSignature } = turnkeep
const BODY = { id: 'a', outcome: 'accepted', attemptKey: 'k' }
const ASYNC = ['listSessionInteractions', 'respondToSessionInteraction', 'getSessionState', 'abortSession']
const card = turnkeep.interactionFromWireRequest(question('a'))
const boom = new Error('from the product')
function explode() {
  throw boom
}

test('any argument gives a result, a TypeError or the caller’s own error', async (t) => {
  t.mock.method(console, 'error', () => {})
  t.mock.method(globalThis, 'fetch', async () => new Response('{}'))
  const revoked = Proxy.revocable({}, {})
  revoked.revoke()
  const trapped = new Proxy({}, { get: explode, ownKeys: explode, has: explode })
  const wrong = [
    undefined,
    null,
    7,
    1n,
    '',
    Symbol(),
    () => {},
    [],
    [null],
    Object.create(null),
    revoked.proxy,
    trapped,
  ]
  const filledWith = (value) => new Proxy({}, { get: (_, key) => (key === 'kind' ? 'question' : value) })
  const values = [...wrong, ...wrong.map(filledWith)]
  const isClean = (error) => error === boom || error instanceof TypeError || error.name === 'TypeError'

  for (const [name, call] of Object.entries(turnkeep).filter(([, value]) => typeof value === 'function')) {
    for (const [position, value] of values.entries()) {
      const check = (error) => assert.ok(isClean(error), `${name} with value ${position}: ${error.stack}`)
      if (ASYNC.includes(name)) await call(value, value).catch(check)
      else await (async () => void call(value, value, value, value))().catch(check)
    }
  }
})

test('frozen, proxied and foreign objects are read like plain ones', () => {
  const text = JSON.stringify(question('a'))
  const wrapped = (wrap) => JSON.parse(text, (_, value) => (typeof value === 'object' ? wrap(value) : value))
  const forms = [wrapped(Object.freeze), wrapped((value) => new Proxy(value, {})), runInNewContext(`(${text})`)]
  for (const request of forms) {
    assert.deepEqual(turnkeep.parseInteractionRequest({ request }), { succeeded: true, value: question('a') })
    const signature = questionInteractionContentSignature(turnkeep.interactionFromWireRequest(request))
    assert.equal(signature, questionInteractionContentSignature(card))
  }
})

test('a body may arrive in shared or foreign buffers, and a detached or broken one is refused', async () => {
  const bytes = new TextEncoder().encode(JSON.stringify(BODY))
  const filled = (view) => (view.set(bytes), view)
  const detached = bytes.slice()
  structuredClone(detached, { transfer: [detached.buffer] })
  const statusOf = async (pull) =>
    (await simulate(turnkeep, { asks: [question('a')], body: new ReadableStream({ pull }) })).status
  const only = (chunk) => (stream) => (stream.enqueue(chunk), stream.close())

  assert.equal(await statusOf(only(filled(new Uint8Array(new SharedArrayBuffer(bytes.length))))), 200)
  assert.equal(
    await statusOf(only(filled(runInNewContext(`new Uint8Array(200).subarray(9, ${9 + bytes.length})`)))),
    200,
  )
  assert.equal(await statusOf(only(detached)), 400)
  assert.equal(await statusOf(only(JSON.stringify(BODY))), 400)
  assert.equal(await statusOf(only(new DataView(bytes.buffer))), 400)
  assert.equal(await statusOf(explode), 400)
})

test('a fetchImpl may reply with a Node stream', async () => {
  const text = '{"data":{"interactions":[7]}}'
  const nodeStyle = async () => ({ ok: true, status: 200, body: Readable.from([text]), text: async () => text })
  assert.deepEqual((await listSessionInteractions(connectionTo(nodeStyle))).value, [7])
})

test('what resolveConnection or the logger throws reaches the caller as it is', async () => {
  const route = createInteractionAnswerRoute({ resolveConnection: explode })
  for (const handle of [route.list, route.answer])
    await assert.rejects(handle(answerRequest(BODY)), (error) => error === boom)

  const { options } = createWorld({ asks: [question('a')], wedged: true })
  const loud = createInteractionAnswerRoute({ ...options, logger: { error: explode } })
  await assert.rejects(loud.answer(answerRequest(BODY)), (error) => error === boom)
})

test('a hook may answer another ask through the same route', async () => {
  const { options, sidecar } = createWorld({ asks: [question('a'), question('b', 'Which region?')] })
  options.beforeAnswer = ({ answer }) => answer.id === 'a' && route.answer(answerRequest({ ...BODY, id: 'b' }))
  const route = createInteractionAnswerRoute(options)
  assert.equal((await route.answer(answerRequest(BODY))).status, 200)
  assert.equal(sidecar.answers.map(({ id }) => id).join(), 'b,a')
})

test('a collation that throws or calls back in leaves signatures sound', (t) => {
  const unseen = { ...card, fields: [{ zebra: 1, aardvark: 2 }] }
  const compare = t.mock.method(String.prototype, 'localeCompare', explode)
  assert.throws(() => questionInteractionContentSignature(unseen), /sort|product/)

  compare.mock.mockImplementation(function (other) {
    questionInteractionContentSignature({ ...card, fields: [{ alone: 1 }] })
    return this < other ? -1 : 1
  })
  assert.match(questionInteractionContentSignature(unseen), /{"aardvark":2,"zebra":1}/)
})

test('a worker can be terminated in the middle of native calls', async () => {
  const worker = new Worker(new URL('support/busy-worker.mjs', import.meta.url))
  await once(worker, 'message')
  assert.equal(await worker.terminate(), 1)
  assert.match(questionInteractionContentSignature(card), /"kind":"question"/)
})

test('a long run leaks nothing, and leaves nothing that keeps the process alive', () => {
  const output = execFileSync(process.execPath, ['--expose-gc', 'support/long-run.mjs'], {
    cwd: new URL('.', import.meta.url),
  })
  assert.ok(Number(output) < 60, `grew by ${output} MB`)
})
