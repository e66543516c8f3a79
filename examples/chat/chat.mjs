import { randomUUID } from 'node:crypto'
import { join } from 'node:path'

import { openTurnHost } from 'turnkeep/host'
import { createInteractionAnswerRoute } from 'turnkeep/interactions'
import * as recovery from 'turnkeep/recovery'
import * as turns from 'turnkeep/turn-stream'

import { startSidecar } from '../sidecar.mjs'
import { runAgent } from './agent.mjs'
import { openWorkspace } from './workspace.mjs'

const workspaceId = 'demo'
const threadId = 'main'

/** The chat's routes, each from a `Request` to a `Response`. */
export async function openChat(dataDirectory) {
  const workspace = await openWorkspace(dataDirectory)
  const host = await openTurnHost({ path: join(dataDirectory, 'turns.db') })
  const { namespace } = host
  const recoveries = recovery.createWorkspaceSandboxRecoveryManager(host.recoveryStore)
  const sidecar = await startSidecar()
  const connection = { runtimeUrl: sidecar.url, sessionId: threadId }

  // The agent runs in this process, so a lock that is held at start-up belongs to a turn that died.
  await turns.releaseInterruptedDurableTurnLock(namespace, { workspaceId, threadId, interruptedAt: Date.now() })

  async function runTurn(lock, prompt) {
    const send = (type, data) => turns.broadcastTurnStreamEvent(namespace, { ...lock, event: { type, data } })
    const renewing = setInterval(() => turns.renewDurableTurnLock(namespace, lock).catch(console.error), 60_000)
    try {
      await send('session.run.started', { prompt })
      await runAgent({
        prompt,
        send,
        directory: workspace.directory,
        ask: (...question) => sidecar.ask(threadId, ...question),
      })
      await send('checkpoint', await workspace.checkpoint())
      // Either terminal event releases the lock.
      await send('session.run.completed')
    } catch (error) {
      await send('session.run.failed', { message: error.message })
    } finally {
      clearInterval(renewing)
    }
  }

  const refuse = (state) =>
    Response.json({ error: recovery.workspaceSandboxRecoveryMessage(state), recover: true }, { status: 409 })

  return {
    host,

    async startTurn(request) {
      const { prompt } = await request.json()
      const state = await recoveries.read(workspaceId)
      if (state?.action === 'confirmation_required') return refuse(state)

      const result = await turns.acquireDurableTurnLock(namespace, {
        workspaceId,
        threadId,
        scope: 'thread',
        executionId: randomUUID(),
      })
      if (!result.acquired) return Response.json({ error: 'A turn is already running.' }, { status: 409 })
      runTurn(result.lock, String(prompt))
      return Response.json({})
    },

    answer: createInteractionAnswerRoute({ resolveConnection: async () => ({ ok: true, connection }) }).answer,

    async loseSandbox() {
      const { sandboxId, snapshot } = workspace.describe()
      const state = {
        code: recovery.EGRESS_PROXY_RECOVERY_REQUIRED,
        sandboxId,
        detectedAt: new Date().toISOString(),
        snapshot: recovery.assessWorkspaceSandboxSnapshot(snapshot, sandboxId),
        action: 'confirmation_required',
      }
      await recoveries.record(workspaceId, state)
      return refuse(state)
    },

    async replaceSandbox() {
      const decided = await recoveries.decide({
        workspaceId,
        sandboxId: workspace.describe().sandboxId,
        decision: 'replace',
      })
      if (!decided) return Response.json({ error: 'There is nothing to recover.' }, { status: 409 })
      const { sandboxId, restored } = await workspace.replace()
      await recoveries.complete({ workspaceId, replacementSandboxId: sandboxId })
      return Response.json({ notice: `A new sandbox is ready. Restored: ${restored.join(', ') || 'nothing'}.` })
    },
  }
}
