import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as turnkeep from 'turnkeep/interactions'

import { answerRequest, question } from './support/asks.mjs'
import { createWorld, simulate } from './support/simulation.mjs'
import { connectionTo, errorReply } from './support/stand-in.mjs'

const MiB = 2 ** 20
const BODY = { id: 'a', outcome: 'accepted' }
const nestedText = (depth) => '['.repeat(depth) + ']'.repeat(depth)
const card = (fields) => ({ kind: 'question', title: 'Which?', fields })

/** A body that never ends, and a count of what was read from it. */
function endlessBody() {
  const chunk = new Uint8Array(64 * 1024).fill(0x20)
  const source = {
    bytesRead: 0,
    cancelled: false,
    pull(stream) {
      source.bytesRead += chunk.length
      stream.enqueue(chunk)
    },
    cancel() {
      source.cancelled = true
    },
  }
  return { source, stream: new ReadableStream(source, { highWaterMark: 0 }) }
}

async function listThrough(reply) {
  const { options, logs } = createWorld({ asks: [], faultAt: () => () => new Response(reply) })
  const response = await turnkeep.createInteractionAnswerRoute(options).list(new Request('http://127.0.0.1/'))
  return { ...(await response.json()), message: logs[0]?.detail.message }
}

test('an answer’s body may have 1 MiB, and reading stops there', async () => {
  const statusAt = async (size) =>
    (await simulate(turnkeep, { asks: [question('a')], body: JSON.stringify(BODY).padEnd(size) })).status
  assert.deepEqual([await statusAt(MiB), await statusAt(MiB + 1)], [200, 413])

  const { source, stream } = endlessBody()
  const route = turnkeep.createInteractionAnswerRoute({ resolveConnection: assert.fail })
  const response = await route.answer(answerRequest(stream))
  assert.deepEqual(
    [response.status, await response.json()],
    [413, { error: 'Request body is larger than 1048576 bytes' }],
  )
  assert.ok(source.cancelled && source.bytesRead < 1.2 * MiB)
})

test('an answer’s body may nest 128 levels', async () => {
  const replyAt = async (depth) => {
    const body = `{"id":"a","outcome":"accepted","context":${nestedText(depth - 1)}}`
    return (await simulate(turnkeep, { asks: [question('a')], body })).body
  }
  assert.equal(await replyAt(128), '{"ok":true}')
  for (const depth of [129, 400_000]) assert.match(await replyAt(depth), /nested more than 128 levels/)
})

test('a sidecar’s reply may have 16 MiB, and reading stops there', async () => {
  const atLimit = '{"data":{"interactions":[7]}}'.padEnd(16 * MiB)
  assert.deepEqual((await listThrough(atLimit)).interactions, [7])
  assert.equal((await listThrough(`${atLimit} `)).message, 'sidecar response is larger than 16777216 bytes')

  for (const [name, status, code] of [
    ['listSessionInteractions', 200, 'RESPONSE_TOO_LARGE'],
    ['getSessionState', 200, 'RESPONSE_TOO_LARGE'],
    ['abortSession', 502, 'SIDECAR_SESSION_FAILED'],
    ['respondToSessionInteraction', 200, undefined],
  ]) {
    const { source, stream } = endlessBody()
    const connection = connectionTo(async () => new Response(stream, { status }))
    assert.equal((await turnkeep[name](connection, BODY)).error?.code, code)
    assert.ok(source.cancelled && source.bytesRead < 17 * MiB)
  }
})

test('a sidecar’s reply may nest 128 levels', async () => {
  const listAt = (depth) => listThrough(`{"data":{"interactions":${nestedText(depth - 2)}}}`)
  assert.equal((await listAt(128)).interactions.length, 1)
  for (const depth of [129, 1_000_000]) assert.match((await listAt(depth)).message, /nested more than 128 levels/)

  for (const depth of [129, 200_000]) {
    const connection = connectionTo(async () => new Response(`${'{"data":'.repeat(depth)}0${'}'.repeat(depth)}`))
    assert.equal((await turnkeep.getSessionState(connection)).error.code, 'RESPONSE_TOO_LARGE')
  }
})

test('a huge error message full of near misses is scrubbed to its end', async () => {
  const filler = `${'sk-a- bearer'.repeat(50_000)}. ${'tc-'.repeat(100_000)}. Bearer${' '.repeat(200_000)}x`
  const { error } = await turnkeep.listSessionInteractions(connectionTo(async () => errorReply(500, 'X', filler)))
  assert.ok(error.message.endsWith('[redacted-key]-. Bearer [redacted]'))
})

test('a signature refuses fields that are cyclic, too deep or too large', () => {
  const sign = turnkeep.questionInteractionContentSignature
  const cycle = []
  cycle.push(cycle)
  assert.throws(() => sign(card(cycle)), TypeError)
  assert.ok(sign(card(JSON.parse(nestedText(127)))).includes(nestedText(127)))
  assert.throws(() => sign(card(JSON.parse(nestedText(128)))), { name: 'RangeError', message: /128 levels/ })
  assert.throws(() => sign(card(JSON.parse(nestedText(200_000)))), RangeError)
  assert.throws(() => sign(card(['x'.repeat(16 * MiB)])), { name: 'RangeError', message: /16777216 bytes/ })
})

test('a request that is too deep, too large, or doubles at each level is refused', () => {
  let doubling = 'x'.repeat(1000)
  for (let level = 0; level < 60; level++) doubling = [doubling, doubling]
  for (const input of [JSON.parse(nestedText(200_000)), 'x'.repeat(16 * MiB), '漢'.repeat(6 * MiB), doubling]) {
    const request = { ...question('a'), subject: { type: 'tool', toolName: 'shell', input } }
    assert.match(turnkeep.parseInteractionRequest({ request }).error, /^malformed .*(size limit|larger than)/)
  }
})

test('none of these refusals took much memory', () => {
  const peakMiB = process.resourceUsage().maxRSS / 1024
  assert.ok(peakMiB < 768, `the process reached ${peakMiB} MiB`)
})
