import { native } from '../native.js'
import { remembered } from './core.js'
import { type Call, exchange, readReply, replyText } from './exchange.js'
import type { InteractionData, InteractionOutcome, InteractionRequestWire } from './request-types.js'
import type {
  SidecarAbortResult,
  SidecarInteractionsConnection,
  SidecarInteractionsResult,
  SidecarSessionState,
} from './sidecar-types.js'

const isSettled = remembered((state?: string) => native.sidecarStateIsSettled(state))

async function fetchValue<T>(
  call: Call,
  connection: SidecarInteractionsConnection,
  payload?: object,
): Promise<SidecarInteractionsResult<T>> {
  const reply = await exchange<T>(call, connection, payload)
  return 'response' in reply ? readReply(call, await replyText(call, reply.response)) : reply
}

/** The asks that a session is waiting on, as the sidecar sent them. They are not checked against the schema. */
export function listSessionInteractions(
  connection: SidecarInteractionsConnection,
): Promise<SidecarInteractionsResult<InteractionRequestWire[]>> {
  return fetchValue('list', connection)
}

/** Answers one ask. The sidecar checks `data` against the ask's fields. */
export async function respondToSessionInteraction(
  connection: SidecarInteractionsConnection,
  response: { id: string; outcome: InteractionOutcome; data?: InteractionData },
): Promise<SidecarInteractionsResult<void>> {
  const { id, outcome, data } = response
  const reply = await exchange<void>('respond', connection, { id, outcome, data: data || undefined })
  if (!('response' in reply)) return reply
  // Read only to free the connection.
  await replyText('respond', reply.response)
  return { succeeded: true, value: undefined }
}

/** A session's state, for deciding whether to reconnect or resume. */
export function getSessionState(
  connection: SidecarInteractionsConnection,
): Promise<SidecarInteractionsResult<SidecarSessionState>> {
  return fetchValue('state', connection)
}

/** Stops a session's running turn. A session that the sidecar does not know succeeds, with the reason `not-found`. */
export function abortSession(
  connection: SidecarInteractionsConnection,
): Promise<SidecarInteractionsResult<SidecarAbortResult>> {
  return fetchValue('abort', connection, {})
}

/** Whether a session will send no more events. One with an execution, an open ask or a way to reconnect still may. */
export function isTerminalSidecarState(state: {
  state?: string
  activeExecutionId?: string | null
  reconnectable?: boolean
  outstandingInteractions?: unknown[]
}): boolean {
  const hasExecution = Boolean(state.activeExecutionId)
  const hasAsks = (state.outstandingInteractions?.length ?? 0) > 0
  return native.sidecarIsTerminal(isSettled(state.state), hasExecution, hasAsks, state.reconnectable)
}
