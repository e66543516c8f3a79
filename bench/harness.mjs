// Times our work beside a peer's, alternating in one run, and holds each result to its target.
import assert from 'node:assert/strict'

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]
const significant = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 6 })

export function formatTime(ms) {
  if (ms >= 1000) return `${significant(ms / 1000)} s`
  if (ms >= 1) return `${significant(ms)} ms`
  return ms >= 0.001 ? `${significant(ms * 1000)} µs` : `${significant(ms * 1e6)} ns`
}

function judge(target, { oursMs, peerMs, operations = 1 }) {
  if (target?.times) return { target: `${target.times}x`, met: peerMs / oursMs >= target.times }
  if (target?.extraMicros)
    return {
      target: `at most ${target.extraMicros} µs more`,
      met: ((oursMs - peerMs) * 1000) / operations <= target.extraMicros,
    }
  return {}
}

/** A loop of its own for each side, so that V8 may inline the call as it would in an app. */
function loopOver(call) {
  const source = `return (count) => { let last; for (let i = 0; i < count; i++) last = call(i); return last } // ${loops++}`
  return new Function('call', source)(call)
}
let loops = 0

function timePerCall(loop, count) {
  const start = performance.now()
  globalThis.benchmarkSink = loop(count)
  return (performance.now() - start) / count
}

export function createBench({ only, onResult }) {
  const wants = (name) => only.test(name)

  function report({ name, peerName = 'original', target, operations }, oursMs, peerMs) {
    const show = (ms) => (operations ? `${significant((operations / ms) * 1000)}/s` : formatTime(ms))
    const comparison = peerMs === undefined ? {} : { peerName, peer: show(peerMs), ratio: peerMs / oursMs }
    onResult({
      name,
      ours: show(oursMs),
      ...comparison,
      ...(peerMs !== undefined && judge(target, { oursMs, peerMs, operations })),
    })
  }

  return {
    /** Whether a case was asked for, so that a suite can skip costly set-up. */
    wants,

    /**
     * A whole job: the median of `rounds`, after one round of warm-up. `before(side)` runs untimed and its result goes
     * to the side; `check(oursResult, peerResult)` (deep equality by default) holds the two to the same answer.
     * With `operations`, shown as a rate. `peer` may be absent. `target` is `{ times }` or, for each
     * operation, `{ extraMicros }`.
     */
    async job(spec) {
      if (!wants(spec.name)) return
      const { before, check = assert.deepEqual, rounds = 5 } = spec
      const sides = spec.peer ? ['ours', 'peer'] : ['ours']
      const times = { ours: [], peer: [] }
      for (let round = 0; round <= rounds; round++) {
        const results = {}
        for (const side of round % 2 ? sides.toReversed() : sides) {
          const input = await before?.(side)
          globalThis.gc?.()
          const start = performance.now()
          results[side] = await spec[side](input)
          if (round > 0) times[side].push(performance.now() - start)
        }
        if (spec.peer && (round === 0 || round === rounds)) await check(results.ours, results.peer)
      }
      report(spec, median(times.ours), median(times.peer))
    },

    /** A synchronous call too short to time alone. Each side gets a counter. */
    call(spec) {
      if (!wants(spec.name)) return
      const { check = assert.deepEqual } = spec
      if (spec.peer) check(spec.ours(0), spec.peer(0))
      const sides = [spec.ours, spec.peer].filter(Boolean).map((call) => {
        const loop = loopOver(call)
        let count = 1
        while (timePerCall(loop, count) * count < 8) count *= 2
        return { loop, count, times: [] }
      })
      for (let round = 0; round < 7; round++)
        for (const side of sides) side.times.push(timePerCall(side.loop, side.count))
      report(spec, ...sides.map((side) => median(side.times)))
    },

    /** Any other measurement, such as memory. `target` is `{ atMost }` or `{ atLeast }`, in the same unit. */
    figure({ name, value, unit, peer, peerName = 'original', target: { atMost, atLeast } = {} }) {
      const show = (amount) => `${significant(amount)} ${unit}`
      onResult({
        name,
        ours: show(value),
        ...(peer !== undefined && { peerName, peer: show(peer) }),
        ...(atMost !== undefined && { target: `at most ${show(atMost)}`, met: value <= atMost }),
        ...(atLeast !== undefined && { target: `at least ${show(atLeast)}`, met: value >= atLeast }),
      })
    },

    /** Says what was left out, and how to include it. */
    skip: (reason) => onResult({ skipped: reason }),
  }
}
