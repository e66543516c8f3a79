import type { IncomingMessage } from 'node:http'
import type { Duplex } from 'node:stream'

import type { WorkspaceSandboxRecoveryStore } from '../recovery/types.js'
import type { TurnStreamDO } from '../turn-stream/durable-object.js'
import type { TurnStreamDOOptions, TurnStreamDOState, TurnStreamNamespaceLike } from '../turn-stream/types.js'
import type { CreateTurnStreamUpgradeHandlerOptions } from '../turn-stream/upgrade.js'

/** Where a host keeps its channels. */
export type TurnHostLocation =
  | {
      /** A SQLite file on a local disk. It is created, with its folder, if it is not there. */
      path: string
      postgres?: undefined
    }
  | {
      /** A PostgreSQL connection string. The tables are created if they are not there. */
      postgres: string
      path?: undefined
    }

/** A location, the channels' settings, and optionally a subclass to run them. */
export type TurnHostOptions<Env = unknown> = TurnHostLocation &
  TurnStreamDOOptions & {
    /** Your subclass of `TurnStreamDO`. Each process builds its own instance for a channel. */
    durableObject?: new (state: TurnStreamDOState, env: Env, options: TurnStreamDOOptions) => TurnStreamDO
    /** Passed to its constructor. */
    env?: Env
  }

/** Where viewers connect, and who may. */
export interface TurnHostUpgradeOptions extends Pick<CreateTurnStreamUpgradeHandlerOptions, 'authorize' | 'path'> {
  /** A viewer with more than this waiting to be sent is closed with code 1013, and can resume. Default: 16 MiB. */
  maxBufferedBytes?: number
  /** Told of an error from `authorize`, a hook or the database that cost a viewer its connection. Default: logs it. */
  onError?(error: unknown): void
}

/** A listener for a `node:http` server's `upgrade` event. It returns whether the request was for its path. */
export type TurnHostUpgradeListener = (request: IncomingMessage, socket: Duplex, head: Buffer) => boolean

/** What a prune deleted. */
export interface TurnHostPruneResult {
  /** Stored turns: their events and status. */
  turns: number
  /** Threads' replay of their last turn. */
  segments: number
}

/** Durable channels, shared by every process that opens the same database. */
export interface TurnHost {
  /** Goes wherever a Durable Object namespace goes. */
  namespace: TurnStreamNamespaceLike
  /** For `createWorkspaceSandboxRecoveryManager`, which then loses no update across processes. */
  recoveryStore: WorkspaceSandboxRecoveryStore
  /** Serves WebSocket viewers: `server.on('upgrade', host.handleUpgrade({ authorize }))`. */
  handleUpgrade(options: TurnHostUpgradeOptions): TurnHostUpgradeListener
  /** Deletes the turns that finished at least `olderThanMs` ago. Running turns, locks and recoveries stay. */
  prune(options: { olderThanMs: number }): Promise<TurnHostPruneResult>
  /** Finishes the writes in its queue, closes the viewers, and closes the database. */
  close(): Promise<void>
}
