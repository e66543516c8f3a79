import assert from 'node:assert/strict'
import { test } from 'node:test'

import * as ours from 'turnkeep/turn-stream'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { freezeClock, STARTED, THREAD, turn } from './helpers.mjs'

const original = await importOriginal('turn-stream')

/** A namespace that notes each request, and passes it to `answer`. */
function recording(log, answer) {
  const fetchFrom = (key) => (input, init) => {
    log.push([key, input.url ?? input, { ...init, body: init?.body.replace(/[0-9a-f-]{36}/, 'uuid') }])
    return answer(key, input, init)
  }
  return { idFromName: (name) => name, get: (key) => ({ fetch: fetchFrom(key) }) }
}

/** Runs a scenario with each package's adapters against the other's channels. Requests and results must match. */
async function assertAgrees(scenario, input) {
  const logs = []
  for (const [client, server] of [
    [ours, original],
    [original, ours],
  ]) {
    const log = []
    const { namespace } = server.createMemoryTurnStreamHarness()
    const recorded = recording(log, (key, ...request) => namespace.get(key).fetch(...request))
    log.push(await scenario(client, recorded, log))
    logs.push(log)
  }
  assertSame(...logs, input)
}

test("the adapters send what the original's send", async (t) => {
  freezeClock(t)
  await assertAgrees(async (client, namespace) => {
    const holder = turn('run', { lockId: 'key', turnId: 'turn', extra: 1 })
    const store = client.createDurableObjectTurnEventStore(namespace)
    const event = { type: STARTED, data: { sessionId: 'overwritten', text: 'hi' } }
    return [
      await client.acquireDurableTurnLock(namespace, holder),
      await client.acquireDurableTurnLock(namespace, turn('next')),
      await client.releaseInterruptedDurableTurnLock(namespace, { ...THREAD, interruptedAt: Date.now(), turnId: '' }),
      await client.releaseDurableTurnLock(namespace, holder),
      await client.acquireDurableTurnLock(namespace, turn('')).catch((error) => error.message),
      await store.append('turn', []),
      await store.append('turn', [{ seq: 1, event: 'text' }]),
      await store.append('turn', [{ seq: 0, event: 'text' }]).catch((error) => error.message),
      await store.read('turn', 0),
      await store.setStatus('turn', 'running', 'scope'),
      await store.getStatus('turn'),
      await store.listRunning('scope'),
      await client.broadcastTurnStreamEvent(namespace, { ...THREAD, executionId: 'run', event }),
      await client.broadcastWorkspaceActivity(namespace, 'acme', 'thread', 'start'),
      await client.broadcastThreadCreated(namespace, 'acme', { threadId: 'thread', title: 'Title' }),
    ]
  })
})

test('stale locks are judged and logged as the original does', async (t) => {
  const clock = freezeClock(t)
  const random = createRandom()
  const probe = (result) => async () => {
    if (typeof result === 'string' || result instanceof Error) throw result
    return result
  }
  for (let round = 0; round < 150; round++) {
    const running = { status: 'running' }
    const stopped = [{ status: 'absent' }, { status: 'not-running' }, { status: 'not-running', state: 'asleep' }]
    const input = {
      sandbox: random.pick([running, running, running, running, ...stopped, new Error('down')]),
      session: random.pick([
        { reachable: true, terminal: true },
        { reachable: true, terminal: true, diagnostics: { lockAgeMs: 'theirs', note: 1 } },
        { reachable: true, terminal: false, diagnostics: { note: 1 } },
        { reachable: false },
        { reachable: false, reason: 'refused' },
        'thrown text',
      ]),
      age: random.pick([0, 59_999, 60_000, 299_999, 300_000]),
      settings: random.pick([
        {},
        { graceMs: 0, terminalGraceMs: 0 },
        { graceMs: '60000', terminalGraceMs: '1' },
        { context: { thread: 'a', released: 'b' } },
      ]),
      turnId: random.pick([undefined, 'turn']),
    }
    await assertAgrees(async (client, namespace, log) => {
      const holder = turn('run', { lockId: 'key', turnId: input.turnId })
      return client.reconcileStaleDurableTurnLock({
        namespace,
        ...THREAD,
        active: (await client.acquireDurableTurnLock(namespace, holder)).lock,
        probeSandbox: probe(input.sandbox),
        probeSession: probe(input.session),
        now: () => clock.now + input.age,
        log: (...entry) => log.push(entry),
        ...input.settings,
      })
    }, input)
  }
})

test('a missing probe is an error, and frees nothing', async () => {
  const { namespace } = ours.createMemoryTurnStreamHarness()
  const { lock: active } = await ours.acquireDurableTurnLock(namespace, turn('run'))
  const options = { namespace, ...THREAD, active, graceMs: 0, probeSandbox: async () => ({ status: 'running' }) }
  await assert.rejects(ours.reconcileStaleDurableTurnLock(options), /probeSession must be a function/)
  assert.equal((await ours.acquireDurableTurnLock(namespace, turn('next'))).acquired, false)
})

test('the lock seam refuses, reconciles and releases as the original does', async (t) => {
  freezeClock(t)
  for (const scope of ['thread', 'workspace']) {
    for (const frees of [undefined, false, true]) {
      await assertAgrees(async (client, namespace) => {
        const args = { identity: { tenantId: 'acme', sessionId: 'thread' }, executionId: 'run', body: { turnId: 'a' } }
        const reconcile = async (_, active) => ({
          released: frees && (await client.releaseDurableTurnLock(namespace, active)).released,
          diagnostics: { looked: true },
        })
        const seam = client.createDurableTurnLock({
          namespace,
          scopeOf: () => scope,
          ...(frees != null && { reconcile }),
        })
        const first = await seam.acquire(args)
        const second = await seam.acquire({ ...args, executionId: 'next', body: {} })
        await seam.release(first.handle)
        await seam.release(second.handle)
        return [Object.keys(first.handle), second.acquired, second.response?.status, await second.response?.text()]
      })
    }
  }
})

test('the upgrade handler routes and refuses as the original does', async () => {
  const authorize = async (_, { workspaceId }) =>
    workspaceId === 'acme' ? { ok: true } : { ok: false, response: new Response('Not yours', { status: 403 }) }
  for (const [target, upgrade] of [
    ['/api/session-stream?workspaceId=acme&threadId=a%20b&sessionId=forged', 'websocket'],
    ['/api/session-stream?workspaceId=acme&scope=thread', 'websocket'],
    ['/api/session-stream?workspaceId=other', 'websocket'],
    ['/api/session-stream', 'websocket'],
    ['/api/session-stream?workspaceId=acme', 'h2c'],
    ['/elsewhere?workspaceId=acme', 'websocket'],
  ]) {
    await assertAgrees(async (client, namespace) => {
      const request = new Request(`https://app.test${target}`, { headers: { upgrade } })
      const response = await client.createTurnStreamUpgradeHandler({ namespace, authorize })(request)
      return response && [response.status, await response.text()]
    }, target)
  }
})

test('the Upgrade header may be in any case', async () => {
  const namespace = recording([], () => new Response('forwarded'))
  const handle = ours.createTurnStreamUpgradeHandler({ namespace, authorize: async () => ({ ok: true }) })
  const request = new Request('https://app.test/api/session-stream?workspaceId=a', {
    headers: { UPGRADE: 'WebSocket' },
  })
  assert.equal(await (await handle(request)).text(), 'forwarded')
})

test('a broadcast never rejects, and other calls never throw', async () => {
  const failure = new Error('unreachable')
  const namespace = recording([], () => {
    throw failure
  })
  assert.equal(await ours.broadcastTurnStreamEvent(namespace, null), undefined)
  assert.equal(await ours.broadcastWorkspaceActivity(namespace, 'acme', 'thread', 'end'), undefined)
  await assert.rejects(ours.acquireDurableTurnLock(namespace, turn('run')), (error) => error === failure)
  await assert.rejects(ours.renewDurableTurnLock(namespace, null), TypeError)
})
