// A process with a host of its own, which runs the commands that its parent sends.
import { once } from 'node:events'
import { createServer } from 'node:http'

import { openTurnHost } from 'turnkeep/host'
import { createWorkspaceSandboxRecoveryManager } from 'turnkeep/recovery'
import * as turnStream from 'turnkeep/turn-stream'

import { postTo, turn } from '../turn-stream/helpers.mjs'

const host = await openTurnHost(JSON.parse(process.argv[2]))
const { namespace } = host
const store = turnStream.createDurableObjectTurnEventStore(namespace)

const commands = {
  acquire: (inputs) => Promise.all(inputs.map((input) => turnStream.acquireDurableTurnLock(namespace, input))),

  /** Adds to a stored count under the lock, which loses updates unless the lock excludes. */
  async countUnderLock(times) {
    for (let done = 0; done < times;) {
      const { lock } = await turnStream.acquireDurableTurnLock(namespace, turn(`${process.pid}-${done}`))
      if (!lock) continue
      const seq = (await store.read('count', 0)).length + 1
      await store.append('count', [{ seq, event: lock.executionId }])
      await turnStream.releaseDurableTurnLock(namespace, lock)
      done++
    }
  },

  async broadcast(count) {
    const body = JSON.stringify({ type: 'text', data: { executionId: 'run' } })
    for (let sent = 0; sent < count; sent++) await postTo(namespace, 'acme:thread', '/broadcast', body)
  },

  /** Appends three rows and broadcasts one event a round, and says so once both are acknowledged. */
  async writeUntilKilled(rounds) {
    for (let round = 1; round <= rounds; round++) {
      const rows = [2, 1, 0].map((back) => ({ seq: round * 3 - back, event: `round ${round}` }))
      await Promise.all([store.append('turn', rows), commands.broadcast(1)])
      process.send({ acknowledged: round })
    }
  },

  async serve() {
    const server = createServer().on('upgrade', host.handleUpgrade({ authorize: async () => ({ ok: true }) }))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    return server.address().port
  },

  recover(method, calls) {
    const manager = createWorkspaceSandboxRecoveryManager(host.recoveryStore)
    return Promise.all(calls.map((args) => manager[method](args)))
  },
}

process.on('disconnect', () => process.exit())
process.on('message', async ({ command, args }) => process.send({ result: await commands[command](...args) }))
process.send({ ready: true })
