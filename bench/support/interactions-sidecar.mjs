import { question } from '../../__test__/interactions/support/asks.mjs'

export const distinctQuestions = (count) =>
  Array.from({ length: count }, (_, index) => question(`ask-${index}`, `Which database should service ${index} use?`))

export const encode = (value) => new TextEncoder().encode(JSON.stringify(value))
export const listOf = (interactions) => encode({ data: { interactions } })

/** A sidecar that costs next to nothing: it gives these encoded replies in turn, and then starts again. */
export function scriptedConnection(replies) {
  let calls = 0
  const fetchImpl = async () => new Response(replies[calls++ % replies.length])
  return { runtimeUrl: 'http://127.0.0.1', sessionId: 'session-1', authToken: 'token-of-the-sandbox', fetchImpl }
}

/** The replies to an answer for the first of `asks`, of which the next `duplicates` repeat it. */
export function answerScript(asks, duplicates = 0) {
  const accepted = encode({ data: { ok: true } })
  const script = [listOf(asks), accepted, listOf(asks.slice(1))]
  return duplicates ? [...script, ...Array(duplicates).fill(accepted), listOf(asks.slice(1 + duplicates))] : script
}

/** Times `times` calls in a row of what `prepare` makes of each implementation, and shows them as a rate. */
export function compareAsync(bench, { name, times, ours, original, prepare, check }) {
  const repeat = (call) => async () => {
    for (let done = 1; done < times; done++) await call()
    return call()
  }
  return bench.job({
    name,
    operations: times,
    rounds: 9,
    ours: repeat(prepare(ours)),
    peer: repeat(prepare(original)),
    check,
  })
}
