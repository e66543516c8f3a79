import { native } from '../native.js'
import { remembered } from './core.js'
import { type Call, exchange, readReply } from './exchange.js'
import type { InteractionData, InteractionOutcome, InteractionRequestWire } from './request-types.js'
import type {
  SidecarAbortResult,
  SidecarInteractionsConnection,
  SidecarInteractionsResult,
  SidecarSessionState,
} from './sidecar-types.js'

const isSettled = remembered((state?: string) => native.sidecarStateIsSettled(state))

/** The core's verdict on each combination of facts that it was asked about. */
const terminalVerdicts: boolean[] = []

async function fetchValue<T>(
  call: Call,
  connection: SidecarInteractionsConnection,
  payload?: object,
): Promise<SidecarInteractionsResult<T>> {
  const reply = await exchange<T>(call, connection, payload)
  return 'body' in reply ? readReply(call, reply.body) : reply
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
  return 'body' in reply ? { succeeded: true, value: undefined } : reply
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
  const settled = isSettled(state.state)
  const hasExecution = Boolean(state.activeExecutionId)
  const hasAsks = (state.outstandingInteractions?.length ?? 0) > 0
  const { reconnectable } = state
  const facts = [settled, hasExecution, hasAsks, reconnectable === true, reconnectable === false]
  const combination = facts.reduce((bits, fact) => bits * 2 + Number(fact), 0)
  return (terminalVerdicts[combination] ??= native.sidecarIsTerminal(settled, hasExecution, hasAsks, reconnectable))
}
