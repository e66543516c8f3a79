import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { describe, test } from 'node:test'

import {
  acquireDurableTurnLock as acquire,
  createDurableObjectTurnEventStore,
  reconcileStaleDurableTurnLock,
  releaseDurableTurnLock as release,
} from 'turnkeep/turn-stream'

import { COMPLETED, emit, STARTED, THREAD, turn } from '../turn-stream/helpers.mjs'
import { DATABASES, openHost } from './databases.mjs'
import { serveViewers, watch } from './viewers.mjs'

const range = (length) => Array.from({ length }, (_, index) => index + 1)
const seqs = (events) => events.map((event) => event.seq)

async function startProcess(t, location) {
  const child = fork(new URL('child.mjs', import.meta.url), [JSON.stringify(location)], { execArgv: [] })
  const exited = once(child, 'close')
  const kill = () => (child.kill('SIGKILL'), exited)
  t.after(kill)
  const reply = () =>
    Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error('The process ended')))])
  await reply()
  async function run(command, ...args) {
    child.send({ command, args })
    return (await reply())[0].result
  }
  return { child, run, kill }
}

const startProcesses = (t, location, count) => Promise.all(range(count).map(() => startProcess(t, location)))

for (const { name, skip, create } of DATABASES) {
  describe(`${name}, across processes`, { skip }, () => {
    test('processes that create the database together contend for locks, and one wins each', async (t) => {
      const location = create()
      const processes = await startProcesses(t, location, 3)
      const threads = range(40).map((n) => ({ threadId: `thread-${n}` }))
      const results = await Promise.all(
        // Half ask in the opposite order, which must not deadlock.
        processes.map(({ run }, index) =>
          run(
            'acquire',
            (index % 2 ? threads.toReversed() : threads).map((thread) => turn(`run-${index}`, thread)),
          ),
        ),
      )
      const won = results.flat().flatMap((result) => (result.acquired ? [result.lock.threadId] : []))
      assert.deepEqual(won.sort(), threads.map((thread) => thread.threadId).sort())

      await Promise.all(processes.map(({ run }) => run('countUnderLock', 15)))
      const { namespace } = await openHost(t, location)
      assert.equal((await createDurableObjectTurnEventStore(namespace).read('count', 0)).length, 45)
    })

    test('SIGKILL loses nothing that was acknowledged, splits no append, and reuses no seq', async (t) => {
      const location = create()
      const writer = await startProcess(t, location)
      let acknowledged = 0
      await new Promise((resolve) => {
        writer.child.on('message', (message) => {
          acknowledged = message.acknowledged ?? acknowledged
          if (acknowledged >= 40) resolve(writer.kill())
        })
        writer.child.send({ command: 'writeUntilKilled', args: [1900] })
      })

      const host = await openHost(t, location)
      // This waits out a commit that the server was still finishing.
      await emit(host.namespace, 'run', 'text', { isAfterCrash: true })
      const rows = await createDurableObjectTurnEventStore(host.namespace).read('turn', 0)
      assert.ok(rows.length >= acknowledged * 3 && rows.length % 3 === 0)
      assert.deepEqual(seqs(rows), range(rows.length))

      const { port } = (await serveViewers(t, host)).address()
      const replayed = await (await watch(port, host.namespace, THREAD)).events()
      assert.ok(replayed.length > acknowledged)
      assert.deepEqual(seqs(replayed), range(replayed.length))
      assert.equal(replayed.at(-1).data.isAfterCrash, true)
    })

    test("a holder that dies keeps its lock until it is reconciled, and can't then free the next", async (t) => {
      const location = create()
      const holder = await startProcess(t, location)
      const [{ lock }] = await holder.run('acquire', [turn('doomed')])
      await holder.kill()

      const { namespace } = await openHost(t, location)
      const { active } = await acquire(namespace, turn('next'))
      assert.deepEqual(active, lock)
      const probeSandbox = async () => ({ status: 'absent' })
      await reconcileStaleDurableTurnLock({ namespace, ...THREAD, active, probeSandbox, graceMs: 0, log() {} })
      assert.equal((await acquire(namespace, turn('next'))).acquired, true)
      assert.deepEqual(await release(namespace, lock), { released: false })
    })

    test('viewers that join at any moment get the events of every process once, in order', async (t) => {
      const location = create()
      const [server, ...writers] = await startProcesses(t, location, 3)
      const port = await server.run('serve')
      const { namespace } = await openHost(t, location)
      await emit(namespace, 'run', STARTED)

      const join = () => watch(port, namespace, THREAD, { afterSeq: 1, executionId: 'run' })
      const viewers = [await join()]
      const writing = Promise.all([server, ...writers].map(({ run }) => run('broadcast', 60)))
      for (const _ of range(3)) viewers.push(await join())
      await writing
      const racing = join()
      await emit(namespace, 'run', COMPLETED)
      viewers.push(await racing)

      for (const viewer of viewers) assert.deepEqual(seqs(await viewer.events()), range(182).slice(1))
    })

    test('concurrent decide and complete calls lose no update', async (t) => {
      const location = create()
      const [decider, completer] = await startProcesses(t, location, 2)
      const { recoveryStore } = await openHost(t, location)
      const workspaceIds = range(60).map((n) => `workspace-${n}`)
      const recovery = {
        code: 'EGRESS_PROXY_RECOVERY_REQUIRED',
        sandboxId: 'old',
        detectedAt: '2026-01-01T00:00:00.000Z',
        snapshot: { availability: 'missing', freshness: 'unknown' },
        action: 'replacement_authorized',
      }
      await Promise.all(workspaceIds.map((id) => recoveryStore.write(id, recovery)))

      const calls = (args) => workspaceIds.map((workspaceId) => ({ workspaceId, ...args }))
      const [declined, completed] = await Promise.all([
        decider.run('recover', 'decide', calls({ sandboxId: 'old', decision: 'decline' })),
        completer.run('recover', 'complete', calls({ replacementSandboxId: 'new' })),
      ])
      // Whichever comes first rules the other out.
      for (const [index, id] of workspaceIds.entries()) {
        assert.deepEqual([declined[index], completed[index]].filter(Boolean), [await recoveryStore.read(id)])
      }
    })
  })
}
