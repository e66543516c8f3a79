// The route between a real client and a real sidecar, over loopback.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { gzipSync } from 'node:zlib'

import { abortSession, createInteractionAnswerRoute, getSessionState } from 'turnkeep/interactions'

import { question } from './support/asks.mjs'
import { createSidecar, errorReply, serve, TOKEN } from './support/stand-in.mjs'

const PATIENT = 120_000
const ANSWER = { id: 'a', outcome: 'accepted', data: { choice: ['SQLite'], note: 'Ünïcödé 漢字 😀\r\n"ok"' } }

async function serveDuring(t, handle) {
  const server = await serve(handle)
  t.after(server.close)
  return server.url
}

async function startApp(t, handleAsSidecar, { timeoutMs = PATIENT, authToken = TOKEN } = {}) {
  const runtimeUrl = await serveDuring(t, handleAsSidecar)
  const logs = []
  const log = (_, error) => logs.push(error)
  const route = createInteractionAnswerRoute({
    resolveConnection: async () => ({ ok: true, connection: { runtimeUrl, sessionId: 's', authToken, timeoutMs } }),
    logger: { warn: log, error: log },
  })
  const url = await serveDuring(t, (request) =>
    request.method === 'GET' ? route.list(request) : route.answer(request),
  )
  const post = async (body, headers) => {
    const response = await fetch(url, { method: 'POST', body, headers })
    return [response.status, await response.json()]
  }
  return { url, logs, post, list: async () => (await fetch(url)).json() }
}

test('a page lists the asks and answers one, which unblocks its duplicate and nothing else', async (t) => {
  const asks = [question('a'), question('other', 'Which region?'), question('b')]
  const sidecar = createSidecar(asks)
  const app = await startApp(t, sidecar.handle)

  assert.deepEqual(await app.list(), { interactions: asks })
  assert.deepEqual(await app.post(JSON.stringify(ANSWER)), [200, { ok: true }])
  assert.deepEqual(sidecar.answers, [ANSWER, { ...ANSWER, id: 'b' }])
  assert.deepEqual(await app.list(), { interactions: [asks[1]] })
  assert.equal((await app.post(JSON.stringify(ANSWER)))[0], 410)
})

test('an answer finds its duplicates among 1,000 asks in a compressed list', async (t) => {
  const asks = Array.from({ length: 1000 }, (_, index) => question(`ask-${index}`, `Question ${index % 250}`))
  const sidecar = createSidecar(asks)
  const app = await startApp(t, async (request) => {
    const plain = await (await sidecar.handle(request)).arrayBuffer()
    return new Response(gzipSync(plain), { headers: { 'content-encoding': 'gzip' } })
  })
  assert.equal((await app.post(JSON.stringify({ ...ANSWER, id: 'ask-507' })))[0], 200)
  assert.equal(sidecar.answers.map(({ id }) => id).join(), 'ask-507,ask-7,ask-257,ask-757')
})

test('a body gives the same answer however a client writes it', async (t) => {
  const sidecar = createSidecar([])
  const app = await startApp(t, sidecar.handle)
  const compact = JSON.stringify(ANSWER)
  const escaped = compact.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
  const forms = [
    [`\ufeff${compact}`, { 'CONTENT-TYPE': 'Application/JSON; Charset=UTF-8' }],
    [`${JSON.stringify(ANSWER, null, '\t').replaceAll('\n', '\r\n')}\r\n`, { 'content-type': 'text/plain' }],
    [escaped, { 'content-type': 'application/x-www-form-urlencoded' }],
  ]
  for (const [body, headers] of forms) {
    sidecar.asks = [question('a')]
    assert.deepEqual(await app.post(body, headers), [200, { ok: true }])
  }

  sidecar.asks = [question('a')]
  const trickle = httpRequest(app.url, { method: 'POST' })
  for (const byte of Buffer.from(`\ufeff${compact}`)) trickle.write(Buffer.of(byte))
  const [response] = await once(trickle.end(), 'response')
  assert.equal(await text(response), '{"ok":true}')
  assert.deepEqual(sidecar.answers, [ANSWER, ANSWER, ANSWER, ANSWER])
})

test('a body past the limit gets its 413 before the client has finished sending', async (t) => {
  const app = await startApp(t, assert.fail)
  const upload = httpRequest(app.url, { method: 'POST' })
  t.after(() => upload.on('error', () => {}).destroy())
  upload.write(Buffer.alloc(2 ** 20 + 1, ' '))
  const [response] = await once(upload, 'response')
  assert.equal(response.statusCode, 413)
})

test('a sidecar that stays blocked is reported', async (t) => {
  const app = await startApp(t, createSidecar([question('a')], { wedged: true }).handle)
  const [status, { code }] = await app.post(JSON.stringify(ANSWER))
  assert.deepEqual(
    [status, code, app.logs],
    [503, 'INTERACTION_STILL_PENDING', [{ sessionId: 's', interactionId: 'a' }]],
  )
})

test('a sidecar that never replies, or never finishes, is given up on', async (t) => {
  const silent = await startApp(t, () => new Promise(() => {}), { timeoutMs: 50 })
  assert.deepEqual(await silent.list(), { interactions: [], unavailable: 'UPSTREAM_UNREACHABLE' })
  assert.match(silent.logs[0].message, /timeout/)
  assert.equal((await silent.post(JSON.stringify(ANSWER)))[0], 503)

  const unfinished = () =>
    new Response(new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from('{"data":')) }))
  const stalled = await startApp(t, unfinished, { timeoutMs: 100 })
  assert.match((await stalled.list()).unavailable, /^(MALFORMED_RESPONSE|UPSTREAM_UNREACHABLE)$/)
})

test('a token that the sidecar echoes, or that fetch refuses, stays out of the log', async (t) => {
  const echo = (request) =>
    errorReply(401, 'UNAUTHORIZED', `${request.headers.get('authorization').slice(7)} is unknown`)
  for (const authToken of ['first-half.second-half\n', 'first-half\nsecond-half']) {
    const app = await startApp(t, echo, { authToken })
    await app.list()
    assert.match(app.logs[0].message, /\[redacted]/)
    assert.doesNotMatch(app.logs[0].message, /half/)
  }
})

test('a session is read and aborted under its own path', async (t) => {
  const calls = []
  const runtimeUrl = await serveDuring(t, async (request) => {
    calls.push([request.method, new URL(request.url).pathname, await request.text()])
    return request.method === 'GET' ? Response.json({ data: { state: 'idle' } }) : errorReply(404)
  })
  const connection = { runtimeUrl: `${runtimeUrl}/`, sessionId: '../%2e%2e/é?', timeoutMs: PATIENT }
  assert.deepEqual((await getSessionState(connection)).value, { state: 'idle' })
  assert.deepEqual((await abortSession(connection)).value, { cancelled: false, reason: 'not-found' })
  const path = '/agents/sessions/..%2F%252e%252e%2F%C3%A9%3F'
  assert.deepEqual(calls, [
    ['GET', path, ''],
    ['POST', `${path}/abort`, '{}'],
  ])
})
