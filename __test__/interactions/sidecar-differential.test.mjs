import { test } from 'node:test'

import * as ours from 'turnkeep/interactions'

import { importOriginal } from '../peers/index.mjs'
import { createRandom } from '../support/random.mjs'
import { assertSame } from '../support/same.mjs'
import { describeResponse } from './support/simulation.mjs'
import { connectionTo, TOKEN } from './support/stand-in.mjs'
import { createValues } from './support/values.mjs'

const original = await importOriginal('interactions')
const random = createRandom()
const { pick, chance, list, string } = random
const { json, mostly, answers } = createValues(random)

const MESSAGE_PARTS = [
  'Bearer',
  'bEARER ',
  'sk-',
  'pk_',
  'tc-',
  'x',
  '1234',
  '1234567',
  '-',
  '_',
  ' ',
  '\u0085',
  '\ufeff',
]
const message = () => list(9, () => (chance(0.85) ? pick(MESSAGE_PARTS) : string())).join('')

/** Some of `members`, in any order. */
function someOf(members) {
  const entries = Object.entries(members).filter(() => chance(0.55))
  return Object.fromEntries(chance(0.5) ? entries : entries.reverse())
}

const execution = () => mostly(someOf({ id: mostly(string()), status: mostly('running') }), null)
const session = () =>
  someOf({
    state: mostly('idle', string()),
    activeExecutionId: mostly(string(), null),
    activeExecution: execution(),
    reconnectable: mostly(true, false),
    registryAuthority: mostly(string(), null),
    terminalReason: mostly(string(), null),
    lastEventAt: mostly(string(), random.number(), null),
    outstandingInteractions: mostly(list(2, json), null),
    interactions: mostly(list(3, json)),
  })
const data = () => ({
  ...session(),
  ...someOf({ session: mostly(session()), cancelled: mostly(true), reason: mostly(string()), noopReason: json() }),
})

function replyBody() {
  const error = mostly(someOf({ code: mostly('NOT_FOUND', string()), message: mostly(message()) }))
  const body = mostly({ data: mostly(data()), error }, { ...data(), error }) ?? []
  // A body of `null` makes the original throw, which is a listed difference.
  const text = JSON.stringify(body, null, pick([0, 0, 2])).replace(/^null$/, '0')
  const withBadByte = Buffer.from(text.replace('é', '\x7f')).map((byte) => (byte === 0x7f ? 0xe9 : byte))
  return pick([text, text, text, text, `\ufeff${text}`, withBadByte, text.slice(0, -1), null])
}

function usableSessionId() {
  const id = pick([string(), "a/b?c#d!'()*~%"])
  return id.isWellFormed() && !['.', '..'].includes(id) ? id : 'session-1'
}

for (const name of ['listSessionInteractions', 'respondToSessionInteraction', 'getSessionState', 'abortSession']) {
  test(`${name} sends and reads what the original does`, async () => {
    for (let round = 0; round < 500; round++) {
      const input = {
        thrown: chance(0.15) && pick([new TypeError(message()), message(), { code: 1 }]),
        status: pick([200, 200, 200, 200, 201, 400, 404, 409, 410, 502]),
        body: replyBody(),
        response: { id: string(), outcome: pick(['accepted', 'cancelled']), data: answers(), more: 1 },
        connection: {
          runtimeUrl: pick(['http://127.0.0.1', 'http://127.0.0.1/é/', 'http://127.0.0.1//']),
          sessionId: usableSessionId(),
          authToken: pick([TOKEN, '', undefined]),
          timeoutMs: pick([undefined, undefined, undefined, 60_000, -1]),
        },
      }
      const observe = async (side) => {
        const calls = []
        async function fetchImpl(url, init) {
          calls.push({ url, ...init, signal: init.signal instanceof AbortSignal })
          if (input.thrown) throw input.thrown
          return new Response(input.body, { status: input.status })
        }
        return { result: await side[name](connectionTo(fetchImpl, input.connection), input.response), calls }
      }
      assertSame(await observe(ours), await observe(original), input)
    }
  })
}

test('mapInteractionRespondFailure replies and logs as the original does', async () => {
  for (const code of ['INVALID_INTERACTION_ANSWER', 'NOT_IMPLEMENTED', 'NOT_FOUND', '\ud83d', undefined]) {
    for (const status of [0, 200, 400, 404, 404.5, '404', 404 + 2 ** 16, 409, 500, 501, NaN, undefined]) {
      const error = { code, message: 'No', status }
      const observe = async (side) => {
        const logs = []
        const logger = { error: (text, detail) => logs.push([text, detail === error]) }
        return { ...(await describeResponse(side.mapInteractionRespondFailure(error, logger))), logs }
      }
      assertSame(await observe(ours), await observe(original), error)
    }
  }
})
