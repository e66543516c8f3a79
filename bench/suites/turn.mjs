import * as ours from 'turnkeep/turn-stream'

import { importOriginal } from '../../__test__/peers/index.mjs'
import { EVENT, filledStore, HOLDER, IDS } from '../support/turn-inputs.mjs'

export const title = 'Turn stream'

export default async function (bench) {
  const original = await importOriginal('turn-stream')
  const compare = (name, target, prepare) => bench.call({ name, target, ours: prepare(ours), peer: prepare(original) })

  compare('append to a full segment', { times: 5 }, (side) => {
    const store = filledStore(side, 2000)
    return () => side.appendSegmentEvent(store, HOLDER.executionId, EVENT)
  })
  compare('replay the last 10 of 2,000 events', { times: 10 }, (side) => {
    const store = filledStore(side, 2000)
    return () => side.replayActiveSegment(store, 1990)
  })

  // Parsed, so that equal ids are different strings, as they are when they come from storage and from a request.
  const lock = JSON.parse(JSON.stringify(original.createTurnLock(HOLDER, 1000)))
  const interruption = { threadId: HOLDER.threadId, turnId: HOLDER.turnId, interruptedAt: 2000 }
  const small = { extraMicros: 0.5 }
  compare('the release fence', small, (side) => () => side.turnLockMatchesRelease(lock, HOLDER))
  compare('the interruption fence', small, (side) => () => side.interruptedReleaseApplies(lock, interruption))
  compare('a channel key', small, (side) => (call) => side.turnLockChannelKey(IDS[call & 1], HOLDER.threadId, 'thread'))
  compare("an event's storage key", small, (side) => (seq) => side.turnEventStorageKey(seq))
  compare('build a lock', { extraMicros: 2 }, (side) => (now) => side.createTurnLock(HOLDER, now))
}
