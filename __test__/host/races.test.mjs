import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'

import { openTurnHost } from 'turnkeep/host'
import {
  acquireDurableTurnLock as acquire,
  createDurableObjectTurnEventStore,
  releaseDurableTurnLock as release,
  releaseInterruptedDurableTurnLock as interrupt,
  TurnStreamDO,
} from 'turnkeep/turn-stream'

import { importPeer } from '../peers/index.mjs'
import { createGate, postTo, THREAD, turn } from '../turn-stream/helpers.mjs'
import { DATABASES, openHost, POSTGRES } from './databases.mjs'

for (const { name, skip, create } of DATABASES) {
  test(`${name}: work that ends just as its release is deferred leaves no lock behind`, { skip }, async (t) => {
    const [asked, answer] = [createGate(), createGate()]
    class Persisting extends TurnStreamDO {
      async shouldDeferLockRelease() {
        const isDone = await this.state.storage.get('done')
        asked.open()
        await answer.opened
        return !isDone
      }
      async handleProductRequest() {
        await this.state.storage.put('done', true)
        return Response.json(await this.completeDeferredLockRelease('run'))
      }
    }
    const { namespace } = await openHost(t, { ...create(), durableObject: Persisting })
    const releasing = release(namespace, (await acquire(namespace, turn('run'))).lock)
    await asked.opened
    assert.equal(await (await postTo(namespace, 'acme:thread', '/done')).json(), false)
    answer.open()
    await releasing
    assert.equal((await acquire(namespace, turn('next'))).acquired, true)
  })
}

/** Takes a channel's lock as another host would, and gives the function that lets go. */
async function holdChannel(t, channel) {
  const { default: pg } = await importPeer('pg')
  const client = new pg.Client({ connectionString: process.env.TURNKEEP_TEST_POSTGRES })
  await client.connect()
  t.after(() => client.end())
  await client.query('SELECT pg_advisory_lock($1)', [createHash('sha256').update(channel).digest().readBigInt64BE()])
  return () => client.query('SELECT pg_advisory_unlock_all()')
}

test('an acquire that had to wait starts when it is granted', { skip: POSTGRES.skip }, async (t) => {
  const { namespace } = await openHost(t, POSTGRES.create())
  const thread = { ...THREAD, threadId: crypto.randomUUID() }
  const letGo = await holdChannel(t, `acme:${thread.threadId}`)
  const acquiring = acquire(namespace, turn('successor', thread))
  await sleep(5)
  const interruptedAt = Date.now()
  await sleep(5)
  await letGo()
  await acquiring
  assert.equal(await interrupt(namespace, { ...thread, interruptedAt }), false)
})

test("an append waits for another host's hold on its channel", { skip: POSTGRES.skip }, async (t) => {
  const location = POSTGRES.create()
  const open = async () => createDurableObjectTurnEventStore((await openHost(t, location)).namespace)
  const [writer, reader, turnId] = [await open(), await open(), crypto.randomUUID()]
  const letGo = await holdChannel(t, `turn:${turnId}`)
  await writer.setStatus('another', 'running')
  const appending = writer.append(turnId, [{ seq: 1, event: 'text' }])
  await sleep(50)
  assert.deepEqual(await reader.read(turnId, 0), [])
  await letGo()
  await appending
  assert.equal((await reader.read(turnId, 0)).length, 1)
})

test('opening gives up on a server that falls silent after the handshake', { skip: POSTGRES.skip }, async (t) => {
  const url = new URL(POSTGRES.create().postgres)
  const upstream = { host: url.hostname, port: url.port || 5432 }
  const proxy = createServer((near) => {
    const far = connect(upstream).on('error', () => {})
    far.pipe(near)
    near.on('data', (chunk) => chunk.includes('to_regclass') || far.write(chunk))
    near.on('error', () => {}).on('close', () => far.destroy())
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  t.after(() => proxy.close())
  url.host = `127.0.0.1:${proxy.address().port}`
  url.search += '&sslmode=disable&connect_timeout=1'
  await assert.rejects(openTurnHost({ postgres: url.href }), { code: 'HOST_UNAVAILABLE' })
})
