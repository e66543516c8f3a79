/** Why a call to the sidecar failed. */
export interface SidecarInteractionsError {
  code: string
  /** With credentials taken out. */
  message: string
  /** The sidecar's HTTP status. When no reply came it is 0, or 502 for `getSessionState` and `abortSession`. */
  status: number
}

/** What a call to the sidecar gave. A failure is a value, not a rejection. */
export type SidecarInteractionsResult<T> =
  | { succeeded: true; value: T }
  | { succeeded: false; error: SidecarInteractionsError }

/** How to reach one agent session in a sandbox. It holds a credential, so keep it on the server. */
export interface SidecarInteractionsConnection {
  runtimeUrl: string
  /** Sent as a bearer token. */
  authToken?: string
  sessionId: string
  /** The deadline of each call. 5 seconds by default. */
  timeoutMs?: number
  /** Used in place of the global `fetch`. */
  fetchImpl?: typeof fetch
}

/** What a sidecar reports about a session. Older sidecars report less. */
export interface SidecarSessionState {
  state?: string
  activeExecutionId?: string | null
  activeExecutionStatus?: string | null
  reconnectable?: boolean
  registryAuthority?: string | null
  terminalReason?: string | null
  lastEventAt?: string | number | null
  outstandingInteractions?: unknown[]
}

/** What came of an abort. */
export interface SidecarAbortResult {
  /** False when nothing was running. */
  cancelled: boolean
  reason?: string
  session?: SidecarSessionState
}
