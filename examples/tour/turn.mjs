import { on, once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'

import { openTurnHost } from 'turnkeep/host'
import { createInteractionAnswerRoute } from 'turnkeep/interactions'
import * as recovery from 'turnkeep/recovery'
import { acquireDurableTurnLock, broadcastTurnStreamEvent, releaseDurableTurnLock } from 'turnkeep/turn-stream'
import { WebSocket } from 'ws'

import { startSidecar } from '../sidecar.mjs'
import { step } from './print.mjs'

const thread = { workspaceId: 'acme', threadId: 'launch' }
const turn = { ...thread, scope: 'thread', executionId: 'run-1' }

export async function takeOneTurn(scratch) {
  const host = await openTurnHost({ path: join(scratch, 'turns.db') })
  const { namespace } = host
  const sidecar = await startSidecar()
  // A real app checks here that the request's user may see the workspace.
  const server = createServer().on('upgrade', host.handleUpgrade({ authorize: async () => ({ ok: true }) }))
  await once(server.listen(0, '127.0.0.1'), 'listening')

  try {
    const acquire = (executionId) => acquireDurableTurnLock(namespace, { ...turn, executionId })
    const { lock } = await step(
      'lock',
      () => acquire('run-1'),
      (won) => `${won.lock.executionId} holds the thread`,
    )
    await step(
      'lock',
      () => acquire('run-2'),
      (lost) => `run-2 is refused while ${lost.active.executionId} runs`,
    )

    const words = ['The ', 'release ', 'is ', 'ready.']
    await step(
      'stream',
      () => stream(namespace, words),
      () => `${words.length + 1} events, each on disk`,
    )
    await step(
      'reconnect',
      () => replay(server, 2, words.length + 1),
      (text) => `after event 2, a viewer gets "${text}"`,
    )
    await step(
      'answer',
      () => answerQuestion(sidecar),
      (choice) => `"Deploy now?" was answered "${choice}"`,
    )

    const release = () => releaseDurableTurnLock(namespace, { ...turn, lockId: lock.lockId })
    await step('release', release, ({ released }) => (released ? 'the thread is free' : 'the lock was lost'))
    await step(
      'recover',
      () => recover(host.recoveryStore),
      (done) => `${done.sandboxId} → ${done.replacementSandboxId}: ${done.action}`,
    )
  } finally {
    sidecar.close()
    server.close()
    await host.close()
  }
}

async function stream(namespace, words) {
  const send = (type, data) => broadcastTurnStreamEvent(namespace, { ...turn, event: { type, data } })
  await send('session.run.started')
  for (const text of words) await send('text', { text })
}

async function replay(server, afterSeq, lastSeq) {
  const socket = new WebSocket(
    `ws://127.0.0.1:${server.address().port}/api/session-stream?${new URLSearchParams(thread)}`,
  )
  await once(socket, 'open')
  socket.send(JSON.stringify({ type: 'sync', afterSeq, executionId: turn.executionId }))
  let text = ''
  for await (const [frame] of on(socket, 'message')) {
    const { seq, data } = JSON.parse(frame)
    text += data.text
    if (seq === lastSeq) break
  }
  socket.close()
  return text
}

async function answerQuestion(sidecar) {
  const connection = { runtimeUrl: sidecar.url, sessionId: thread.threadId }
  const route = createInteractionAnswerRoute({ resolveConnection: async () => ({ ok: true, connection }) })
  const { request, answer } = sidecar.ask(thread.threadId, 'Deploy now?', ['yes', 'no'])

  const body = JSON.stringify({ id: request.id, outcome: 'accepted', data: { choice: ['yes'] } })
  const response = await route.answer(new Request('http://localhost/answers', { method: 'POST', body }))
  if (!response.ok) throw new Error(await response.text())
  return (await answer).data.choice[0]
}

async function recover(store) {
  const manager = recovery.createWorkspaceSandboxRecoveryManager(store)
  const { workspaceId } = thread
  const now = new Date().toISOString()
  await manager.record(workspaceId, {
    code: recovery.EGRESS_PROXY_RECOVERY_REQUIRED,
    sandboxId: 'box-1',
    detectedAt: now,
    snapshot: recovery.assessWorkspaceSandboxSnapshot({ fromSandboxId: 'box-1', createdAt: now }, 'box-1'),
    action: 'confirmation_required',
  })
  await manager.decide({ workspaceId, sandboxId: 'box-1', decision: 'replace' })
  return manager.complete({ workspaceId, replacementSandboxId: 'box-2' })
}
