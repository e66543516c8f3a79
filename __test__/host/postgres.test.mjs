import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { after, before, describe, test } from 'node:test'

import { openTurnHost } from 'turnkeep/host'
import { acquireDurableTurnLock as acquire, createDurableObjectTurnEventStore } from 'turnkeep/turn-stream'

import { emit, labels, STARTED, THREAD, turn } from '../turn-stream/helpers.mjs'
import { openHost, POSTGRES } from './databases.mjs'
import { PASSWORD, skipWithoutServer, startPrivateServer } from './private-server.mjs'
import { serveViewers, watch } from './viewers.mjs'

describe('a PostgreSQL server that demands TLS', { skip: skipWithoutServer }, () => {
  let server
  before(async () => (server = await startPrivateServer()))
  after(() => server?.remove())

  const url = (query, { host = 'localhost', password = PASSWORD } = {}) =>
    `postgresql://app:${encodeURIComponent(password)}@${host}:${server.port}/postgres?hostaddr=127.0.0.1&${query}`
  const root = (name) => `sslrootcert=${encodeURIComponent(server.file(name))}`

  test('connection strings work as providers hand them out', async (t) => {
    await server.sql('CREATE ROLE certified LOGIN SUPERUSER')
    const client = `sslcert=${server.file('client.crt')} sslkey=${server.file('client.key')}`
    for (const postgres of [
      url(''),
      url('sslmode=require&channel_binding=require'),
      url('sslmode=require&supa=base-pooler.x&pgbouncer=true&connection_limit=1\n'),
      url('ssl=true&options=-c%20search_path%3Dpublic&schema=Odd%20%22name%22'),
      url(`sslmode=verify-full&${root('ca.crt')}`),
      url(`sslmode=verify-full&${root('server.crt')}`),
      url(`sslmode=verify-ca&${root('ca.crt')}`, { host: '127.0.0.1' }),
      `postgres://app@/postgres?host=${server.directory}&port=${server.port}`,
      `host=127.0.0.1 port=${server.port} dbname=postgres user=certified sslmode=require ${client}`,
    ]) {
      const { recoveryStore } = await openHost(t, { postgres })
      await recoveryStore.write('acme', { postgres })
      assert.deepEqual(await recoveryStore.read('acme'), { postgres })
    }
  })

  test('a certificate or password that does not check out is refused', async () => {
    for (const [postgres, message] of [
      [url('sslmode=verify-full'), /UnknownIssuer/],
      [url(`sslmode=require&${root('stranger.crt')}`), /UnknownIssuer/],
      [url(`sslmode=verify-full&${root('ca.crt')}`, { host: '127.0.0.1' }), /not valid for name/],
      [url(`sslmode=verify-full&${root('absent.crt')}`), /sslrootcert/],
      [url('sslmode=disable'), /no encryption/],
      [url('sslmode=require', { password: 'hunter2' }), /^(?!.*hunter2).*password authentication failed/],
    ]) {
      await assert.rejects(openTurnHost({ postgres }), { message })
    }
  })

  test('a role that may not create tables uses those that are there', async (t) => {
    await openHost(t, { postgres: url('schema=granted') })
    await server.sql(`CREATE ROLE limited LOGIN; GRANT USAGE ON SCHEMA granted TO limited;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA granted TO limited`)
    const postgres = `host=${server.directory} port=${server.port} dbname=postgres user=limited schema=granted`
    assert.equal((await acquire((await openHost(t, { postgres })).namespace, turn('run'))).acquired, true)
  })

  test('calls fail clearly while the server is down, and nothing acknowledged is lost when it returns', async (t) => {
    const location = { postgres: url('schema=restarted') }
    const [writer, reader] = [await openHost(t, location), await openHost(t, location)]
    const viewer = await watch((await serveViewers(t, reader)).address().port, writer.namespace, THREAD)
    await emit(writer.namespace, 'run', STARTED)
    const { lock } = await acquire(writer.namespace, turn('run'))

    await server.crash()
    const unavailable = { code: 'HOST_UNAVAILABLE', message: /unavailable, and nothing was written.*refused/ }
    await assert.rejects(acquire(writer.namespace, turn('next')), unavailable)
    await assert.rejects(openTurnHost(location), unavailable)

    await server.start()
    assert.deepEqual((await acquire(writer.namespace, turn('next'))).active, lock)
    await emit(writer.namespace, 'run', 'text')
    assert.deepEqual(labels(await viewer.events()), ['run:1', 'run:2'])
  })
})

test(
  'a connection cut at any point leaves an append whole or absent, and says which',
  { skip: POSTGRES.skip },
  async (t) => {
    const url = new URL(POSTGRES.create().postgres)
    const upstream = { host: url.hostname, port: url.port || 5432 }
    let chunksLeft = Infinity
    const proxy = createServer((near) => {
      const far = connect(upstream)
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        from.setNoDelay().on('data', (chunk) => (chunksLeft-- === 0 ? from.destroy() : to.write(chunk)))
        from.on('error', () => {}).on('close', () => to.destroy())
      }
    })
    await once(proxy.listen(0, '127.0.0.1'), 'listening')
    t.after(() => proxy.close())
    url.host = `127.0.0.1:${proxy.address().port}`
    const store = createDurableObjectTurnEventStore((await openHost(t, { postgres: url.href })).namespace)

    const rows = [1, 2, 3].map((seq) => ({ seq, event: 'text' }))
    const codes = new Set()
    for (let cutAt = 0, wasCut = true; wasCut; cutAt++) {
      chunksLeft = cutAt
      const error = await store.append(`turn-${cutAt}`, rows).catch((error) => error)
      wasCut = chunksLeft < 0
      chunksLeft = Infinity
      const stored = await store.read(`turn-${cutAt}`, 0)
      assert.deepEqual(stored, error && stored.length === 0 ? [] : rows)
      if (error) codes.add(error.code)
    }
    // A cut before the writes are sent is retried, so the only failure that a caller sees is the doubtful one.
    assert.deepEqual([...codes], ['HOST_COMMIT_UNCONFIRMED'])
  },
)
