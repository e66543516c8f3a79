import assert from 'node:assert/strict'
import { test } from 'node:test'

import {
  acquireDurableTurnLock,
  createMemoryTurnStreamHarness,
  threadChannelKey,
  TurnStreamDO,
} from 'turnkeep/turn-stream'

import { describeChannel } from './channel-suite.mjs'
import { emit, STARTED, turn } from './helpers.mjs'

describeChannel('memory harness', (_, { durableObject: Subclass, ...options } = {}) => {
  const harness = createMemoryTurnStreamHarness(Subclass && ((state) => new Subclass(state)), options)
  return {
    namespace: harness.namespace,
    async watch({ workspaceId, threadId }, sync) {
      const channel = harness.channel(threadId ? threadChannelKey(workspaceId, threadId) : workspaceId)
      const scope = threadId ? 'thread' : 'workspace'
      const socket = await channel.connect({ sessionId: threadId ?? workspaceId, scope, ...sync })
      return { events: async () => socket.frames.map((frame) => JSON.parse(frame)) }
    },
  }
})

test("a custom instance keeps its own options, whatever the harness's are", async () => {
  const create = (state) => new TurnStreamDO(state, undefined, { lockTtlMs: 5 })
  const { namespace } = createMemoryTurnStreamHarness(create, { lockTtlMs: 7 })
  const { lock } = await acquireDurableTurnLock(namespace, turn('run'))
  assert.equal(lock.expiresAt - lock.startedAt, 5)
})

test('a closed viewer is sent nothing more', async () => {
  const { namespace, channel } = createMemoryTurnStreamHarness()
  const connect = () => channel('acme:thread').connect({ sessionId: 'thread', scope: 'thread' })
  const [closed, open] = [await connect(), await connect()]
  closed.close()
  await emit(namespace, 'run', STARTED)
  assert.deepEqual([closed.frames.length, open.frames.length], [0, 1])
})
