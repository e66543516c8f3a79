import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { describe, test } from 'node:test'
import { promisify } from 'node:util'
import { Worker } from 'node:worker_threads'

import { openTurnHost } from 'turnkeep/host'
import {
  acquireDurableTurnLock as acquire,
  createDurableObjectTurnEventStore,
  TurnStreamDO,
} from 'turnkeep/turn-stream'

import { skipOnWasm, skipOnWindows } from '../support/environment.mjs'
import { COMPLETED, emit, freezeClock, labels, postTo, STARTED, THREAD, turn } from '../turn-stream/helpers.mjs'
import { DATABASES, openHost, POSTGRES, runSql, SQLITE } from './databases.mjs'
import { serveViewers, watch } from './viewers.mjs'

const range = (length) => Array.from({ length }, (_, index) => index + 1)

/** Source that runs `body` with an open `host` and the turn stream's exports as `turns`. */
const withHost = (options, body) => `
  const turns = require('turnkeep/turn-stream')
  require('turnkeep/host').openTurnHost({ ${options} }).then(async (host) => { ${body} })`
const spread = (location) => `...${JSON.stringify(location)}`
const run = (program, args) => promisify(execFile)(program, args, { cwd: new URL('.', import.meta.url) })
const runNode = (source) => run(process.execPath, ['--expose-gc', '-e', source])

const START_WRITING = `
  const store = turns.createDurableObjectTurnEventStore(host.namespace)
  await Promise.race(Array.from({ length: 5000 }, (_, n) => store.append('turn', [{ seq: n + 1, event: 'text' }])));`

for (const { name, skip, create } of DATABASES) {
  describe(`a host on ${name}`, { skip }, () => {
    test('close finishes the calls already made, and everything is there on reopening', async (t) => {
      const location = create()
      const first = await openTurnHost(location)
      const recovery = { sandboxId: 'half \ud83d and \0' }
      const calls = [
        acquire(first.namespace, turn('run')),
        emit(first.namespace, 'run', STARTED),
        first.recoveryStore.write('acme', recovery),
      ]
      await Promise.all([first.close(), first.close()])
      const [{ lock }] = await Promise.all(calls)
      await assert.rejects(acquire(first.namespace, turn('late')), { code: 'HOST_CLOSED' })

      const second = await openHost(t, location)
      assert.deepEqual((await acquire(second.namespace, turn('next'))).active, lock)
      assert.deepEqual(await second.recoveryStore.read('acme'), recovery)
      assert.equal(await second.recoveryStore.read('other'), undefined)
      const { port } = (await serveViewers(t, second)).address()
      assert.deepEqual(labels(await (await watch(port, second.namespace, THREAD)).events()), ['run:1'])
    })

    test('hosts that create a database at the same moment all open it', async (t) => {
      for (const location of range(3).map(create)) {
        const hosts = await Promise.all(range(6).map(() => openHost(t, location)))
        const results = await Promise.all(hosts.map(({ namespace }) => acquire(namespace, turn('run'))))
        assert.equal(results.filter((result) => result.acquired).length, 1)
        await Promise.all(hosts.map((host) => host.close()))
      }
    })

    test('prune deletes old finished turns, and nothing else', async (t) => {
      const clock = freezeClock(t)
      const host = await openHost(t, create())
      const { namespace } = host
      const store = createDurableObjectTurnEventStore(namespace)
      async function storeTurn(turnId, ...statuses) {
        await store.append(turnId, [{ seq: 1, event: 'text' }])
        for (const status of statuses) await store.setStatus(turnId, status)
      }
      await Promise.all(range(70).map((n) => storeTurn(`old-${n}`, n % 2 ? 'complete' : 'error')))
      await Promise.all([storeTurn('running', 'running'), storeTurn('retried', 'error', 'running'), storeTurn('bare')])
      for (const type of [STARTED, COMPLETED]) await emit(namespace, 'run', type)
      await acquire(namespace, turn('holder'))
      clock.now += 1000
      await storeTurn('recent', 'complete')

      assert.deepEqual(await host.prune({ olderThanMs: 1001 }), { turns: 0, segments: 0 })
      assert.deepEqual(await host.prune({ olderThanMs: 500 }), { turns: 70, segments: 1 })
      assert.deepEqual([await store.read('old-1', 0), await store.getStatus('old-1')], [[], null])
      for (const kept of ['running', 'retried', 'bare', 'recent']) assert.equal((await store.read(kept, 0)).length, 1)
      assert.equal((await acquire(namespace, turn('next'))).acquired, false)

      const { port } = (await serveViewers(t, host)).address()
      const viewer = await watch(port, namespace, THREAD, { executionId: 'run' })
      await emit(namespace, 'run', STARTED)
      assert.deepEqual(labels(await viewer.events()), ['run:3'])
      await assert.rejects(host.prune({}), { name: 'TypeError', message: /olderThanMs/ })
    })

    test('a long turn reads back whole', async (t) => {
      const store = createDurableObjectTurnEventStore((await openHost(t, create())).namespace)
      const rows = range(5000).map((seq) => ({ seq, event: (seq % 700 ? 'plain ' : '\ude00 \ud83d').repeat(seq % 41) }))
      await store.append('turn', rows)
      assert.deepEqual(await store.read('turn', 0), rows)
    })

    test('a name or key past its limit is refused, and fails no other call', async (t) => {
      let storage
      class Storing extends TurnStreamDO {
        constructor(state, env) {
          super(state, env)
          storage = state.storage
          assert.equal(this.env, 'env')
        }
      }
      const { namespace } = await openHost(t, { ...create(), durableObject: Storing, env: 'env' })
      const longest = range(1024)
        .map((n) => String.fromCharCode(48 + ((n * n * 7919) % 75)))
        .join('')
      const [refused, granted] = await Promise.allSettled(
        [`${longest}x`, longest].map((workspaceId) =>
          acquire(namespace, turn('run', { workspaceId, scope: 'workspace' })),
        ),
      )
      assert.match(String(refused.reason), /RangeError: A channel's name is over the limit of 1024 bytes/)
      assert.equal(granted.value.acquired, true)

      await storage.put(longest, 1)
      await assert.rejects(storage.put(`${longest}x`, 1), RangeError)
      await assert.rejects(storage.put('large', new Uint8Array(2 ** 26)), RangeError)
      await assert.rejects(storage.delete('turnkeep:stream'), { name: 'TypeError', message: /reserved/ })
      await assert.rejects(storage.get(7), TypeError)
    })

    test('an idle host does not keep the process alive, and a pending call does', async () => {
      const body = `host.recoveryStore.write('acme', {}).then(() => console.log('written'))`
      assert.equal((await runNode(withHost(spread(create()), body))).stdout, 'written\n')
    })

    test('the process can exit, and a worker be terminated, in the middle of writes', async (t) => {
      const location = create()
      await runNode(withHost(spread(location), `${START_WRITING} process.exit()`))
      const body = `${START_WRITING} require('node:worker_threads').parentPort.postMessage(0)`
      const source = `require = require('node:module').createRequire(${JSON.stringify(import.meta.url)}); ${withHost(spread(location), body)}`
      const worker = new Worker(source, { eval: true })
      await once(worker, 'message')
      await worker.terminate()
      assert.equal((await acquire((await openHost(t, location)).namespace, turn('run'))).acquired, true)
    })
  })
}

describe('opening and running a host', { skip: skipOnWasm }, () => {
  test('bad options are named', async () => {
    for (const [options, message] of [
      [undefined, /either a path/],
      [{ path: '' }, /either a path/],
      [{ path: 'postgres://me:hunter2@127.0.0.1/app' }, /as postgres/],
      [{ path: 'a', postgres: 'b' }, /either a path/],
      [{ ...SQLITE.create(), lockTtlMs: NaN }, /lockTtlMs/],
      [{ ...SQLITE.create(), durableObject: class {} }, /extends/],
      [{ postgres: 'postgres://me:hunter2@127.0.0.1/app?sslmod=require' }, /^(?!.*hunter2).*sslmod/],
    ]) {
      await assert.rejects(openTurnHost(options), { name: 'TypeError', message })
    }
  })

  test('no part of a password is in an error', async () => {
    for (const options of [
      { postgres: 'postgres://app:1/b?hunter=2@127.0.0.1/app' },
      { path: ' postgres://app:hunter@127.0.0.1/app' },
      { path: 'postgresql+psycopg://app:hunter@127.0.0.1/app' },
    ]) {
      await assert.rejects(openTurnHost(options), { name: 'TypeError', message: /^(?!.*hunter).*connection string/ })
    }
  })

  test('a file that is no database is refused, and left as it was', async () => {
    const { path } = SQLITE.create()
    mkdirSync(dirname(path))
    writeFileSync(path, 'notes '.repeat(100))
    await assert.rejects(openTurnHost({ path }), { code: 'HOST_DATABASE_ERROR', message: /not a database/ })
    assert.equal(readFileSync(path, 'utf8'), 'notes '.repeat(100))
    await assert.rejects(openTurnHost({ path: dirname(path) }), { code: 'HOST_UNAVAILABLE' })
  })

  test(
    'a write that the disk refuses is an error, and what was acknowledged stays',
    { skip: skipOnWindows },
    async () => {
      const body = `
      const store = turns.createDurableObjectTurnEventStore(host.namespace)
      let acknowledged = 0, code
      while (!code && acknowledged < 200) {
        const append = store.append('turn', [{ seq: acknowledged + 1, event: 'x'.repeat(100_000) }])
        await append.then(() => acknowledged++, (error) => (code = error.code))
      }
      console.log(JSON.stringify({ code, acknowledged, stored: (await store.read('turn', 0)).length }))`
      const limited = [
        '-c',
        'ulimit -f 2000 && exec "$@"',
        'sh',
        process.execPath,
        '-e',
        withHost(spread(SQLITE.create()), body),
      ]
      const { code, acknowledged, stored } = JSON.parse((await run('sh', limited)).stdout)
      assert.deepEqual([code, stored], ['HOST_DATABASE_ERROR', acknowledged])
      assert.ok(acknowledged > 0)
    },
  )

  function copyFixture(name) {
    const { path } = SQLITE.create()
    mkdirSync(dirname(path))
    copyFileSync(new URL(`fixtures/${name}`, import.meta.url), path)
    return { path }
  }

  test('a SQLite file of schema version 1 reads', async (t) => {
    freezeClock(t, 1_767_225_600_000)
    class Vault extends TurnStreamDO {
      async handleProductRequest() {
        return Response.json([...(await this.state.storage.get('vault'))])
      }
    }
    const host = await openHost(t, { ...copyFixture('version-1.sqlite'), durableObject: Vault })
    const { namespace } = host
    const store = createDurableObjectTurnEventStore(namespace)
    assert.equal((await acquire(namespace, turn('next'))).active.lockId, 'key')
    assert.deepEqual(await store.read('done', 0), [{ seq: 1, event: 'half \ud83d and \0' }])
    assert.deepEqual([await store.getStatus('done'), await store.listRunning('thread')], ['complete', ['live']])
    assert.equal((await host.recoveryStore.read('acme')).sandboxId, 'box')
    assert.deepEqual(await (await postTo(namespace, 'acme', '/vault', '')).json(), [['files', 3]])

    const { port } = (await serveViewers(t, host)).address()
    const viewer = await watch(port, namespace, THREAD, { afterSeq: 1 })
    await emit(namespace, 'earlier', 'text')
    assert.deepEqual(labels(await viewer.events()), ['run:2', 'earlier:2'])
    const signals = await (await watch(port, namespace, { workspaceId: 'acme' })).events()
    assert.deepEqual(
      signals.map((event) => event.type),
      ['thread.activity', 'thread.created'],
    )
    assert.deepEqual(await host.prune({ olderThanMs: 0 }), { turns: 1, segments: 0 })
  })

  test('a SQLite file of a newer schema is refused, and left as it was', async () => {
    const location = copyFixture('version-99.sqlite')
    const before = readFileSync(location.path)
    await assert.rejects(openTurnHost(location), { code: 'HOST_SCHEMA_TOO_NEW', message: /version 99.*version 1/ })
    assert.deepEqual(readFileSync(location.path), before)
  })

  test('a newer schema in PostgreSQL is refused', { skip: POSTGRES.skip }, async (t) => {
    const location = POSTGRES.create()
    await openHost(t, location)
    await runSql(`UPDATE ${new URL(location.postgres).searchParams.get('schema')}.turnkeep_schema SET version = 2`)
    await assert.rejects(openTurnHost(location), { code: 'HOST_SCHEMA_TOO_NEW' })
  })

  test("a subclass's idle instances are let go, but not one that work still holds", async () => {
    const options = `${spread(SQLITE.create())}, durableObject: class extends turns.TurnStreamDO {
      constructor(state) { super(state); (globalThis.instances ??= []).push(new WeakRef(this)) }
    }`
    const body = `
      const store = turns.createDurableObjectTurnEventStore(host.namespace)
      await store.getStatus('held')
      const held = instances[0].deref()
      await Promise.all(Array.from({ length: 5000 }, (_, n) => store.getStatus(n)))
      await new Promise(setImmediate)
      gc()
      const alive = instances.filter((instance) => instance.deref()).length
      await store.getStatus('held')
      console.log(JSON.stringify({ alive, built: instances.length, held: typeof held }))`
    const { alive, built } = JSON.parse((await runNode(withHost(options, body))).stdout)
    assert.ok(alive < 1100, `${alive} instances are alive`)
    assert.equal(built, 5001)
  })
})

test(
  'the WebAssembly build says that it has no host',
  { skip: !skipOnWasm && 'for the WebAssembly build' },
  async () => {
    await assert.rejects(openTurnHost({ path: 'turns.db' }), /needs a disk or a database/)
  },
)
