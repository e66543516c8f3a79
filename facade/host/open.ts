import { requireNative } from '../errors.js'
import { native } from '../native.js'
import { TurnStreamDO } from '../turn-stream/durable-object.js'
import { createLocalStub } from '../turn-stream/local-stub.js'
import { Channels } from './channels.js'
import { createRecoveryStore } from './recovery-store.js'
import { Thread } from './thread.js'
import type { TurnHost, TurnHostLocation, TurnHostOptions, TurnHostPruneResult } from './types.js'
import { Upgrades } from './upgrade.js'

/** Opens turn locks, streams and recoveries on a SQLite file or on PostgreSQL. A write is on disk when it resolves. */
export async function openTurnHost<Env = unknown>(options: TurnHostOptions<Env>): Promise<TurnHost> {
  requireNative('openTurnHost')
  const {
    durableObject = TurnStreamDO,
    env,
    lockTtlMs,
    maxSegmentEvents,
    activityTtlMs,
    runningTurnLeaseMs,
  } = options ?? {}
  const settings = { lockTtlMs, maxSegmentEvents, activityTtlMs, runningTurnLeaseMs }
  for (const [name, value] of Object.entries(settings)) {
    if (value !== undefined && !isAmount(value)) throw new TypeError(`${name} must be a number, 0 or more`)
  }
  // The original package's class would run, but could not make its steps atomic across processes.
  if (durableObject !== TurnStreamDO && !(durableObject?.prototype instanceof TurnStreamDO)) {
    throw new TypeError("durableObject must be a class that extends turnkeep's TurnStreamDO")
  }

  const thread = startThread(options ?? {})
  await thread.opened
  const isSubclass = durableObject !== TurnStreamDO
  const channels = new Channels(thread, (state) => new durableObject(state, env as Env, settings), isSubclass)
  thread.listener = channels
  const upgrades = new Upgrades(thread, channels)
  let closed: Promise<void> | undefined

  return {
    namespace: {
      idFromName: (name) => name,
      get: (id) => createLocalStub(() => channels.open(String(id)).instance),
    },
    recoveryStore: createRecoveryStore(thread),
    handleUpgrade: (upgradeOptions) => upgrades.createListener(upgradeOptions),
    prune: async (age) => prune(thread, age?.olderThanMs),
    close: () => (closed ??= thread.close().then(() => upgrades.close())),
  }
}

const isAmount = (value: unknown): boolean => typeof value === 'number' && value >= 0

function startThread({ path, postgres }: Partial<TurnHostLocation>): Thread {
  const location = path ?? postgres
  if (typeof location !== 'string' || location === '' || (path != null && postgres != null)) {
    throw new TypeError('openTurnHost needs either a path to a SQLite file or a postgres connection string')
  }
  if (/^\s*[\w+]{2,}:\/\//.test(path ?? '')) throw new TypeError('Give a connection string as postgres, not as path')
  return new Thread(path == null ? native.HostDatabase.Postgres : native.HostDatabase.Sqlite, location)
}

async function prune(thread: Thread, olderThanMs: number): Promise<TurnHostPruneResult> {
  if (!isAmount(olderThanMs)) throw new TypeError('olderThanMs must be a number, 0 or more')
  const now = Date.now()
  const total = { turns: 0, segments: 0 }
  for (let more = true; more;) {
    const round = await thread.call(
      (host, id) => host.prune(id, now - olderThanMs, now),
      ({ pruned }) => pruned!,
    )
    total.turns += round.turns
    total.segments += round.segments
    more = round.more
  }
  return total
}
