// Runs one answer against a sidecar in memory, with faults at chosen steps, and records all that can be seen of it.
import { answerRequest } from './asks.mjs'
import { connectionTo, createSidecar, errorReply } from './stand-in.mjs'

function fail(message) {
  throw new Error(message)
}

/** Each replaces the sidecar's handling of a call. `act` does what the call asks for. */
export const SIDECAR_FAULTS = {
  unreachable: () => fail('fetch failed'),
  'acts, and the reply is lost': (act) => act() && fail('socket hang up'),
  'a proxy’s page': () => new Response('<h1>Bad Gateway</h1>', { status: 502 }),
  'an empty 200': () => new Response(''),
  400: () => errorReply(400, 'INVALID_INTERACTION_ANSWER'),
  404: () => errorReply(404),
  500: () => errorReply(500),
  501: () => errorReply(501),
  409: () => errorReply(409),
  'acts, and replies 409': (act) => act() && errorReply(409),
  410: () => errorReply(410),
  'acts, and replies 410': (act) => act() && errorReply(410),
}

export const HOOK_FAULTS = {
  throws: () => fail('the store is down'),
  rejects: async () => fail('the store is down'),
}

/**
 * The sidecar and the product's hooks for one answer. `faultAt(number, name)` may give a fault for each step, which is
 * named `list`, `answer <id>` or after its hook.
 */
export function createWorld({ asks, wedged, beforeAnswer, durable, settled = false, faultAt = () => undefined }) {
  const sidecar = createSidecar(asks, { wedged })
  const steps = []
  const logs = []

  function step(name, details, act) {
    const fault = faultAt(steps.length, name)
    steps.push({ name, details })
    return fault ? fault(act) : act()
  }

  async function fetchImpl(url, { signal: _signal, ...init }) {
    const answer = init.body && JSON.parse(init.body)
    if (answer) return step(`answer ${answer.id}`, { url, ...init }, () => sidecar.respond(answer))
    return step('list', { url, ...init }, sidecar.list)
  }

  const hook = (name, result) => (args) => {
    const details = { ...args, request: args.request.url, connection: args.connection?.sessionId }
    return step(name, structuredClone(details), () => result)
  }
  const log = (level) => (message, detail) =>
    logs.push({ level, message, detail: detail.stack ? detail.message : detail })

  const options = {
    resolveConnection: async () => ({ ok: true, connection: connectionTo(fetchImpl) }),
    logger: { warn: log('warn'), error: log('error') },
    ...(beforeAnswer && { beforeAnswer: hook('beforeAnswer') }),
    ...(durable && {
      durable: {
        guarantee: 'reconciled',
        prepare: hook('prepare', { row: 7 }),
        reconcile: hook('reconcile', { settled }),
        acknowledge: hook('acknowledge'),
        finalize: hook('finalize'),
        fail: hook('fail'),
      },
    }),
  }
  return { sidecar, steps, logs, options, fetchImpl }
}

export async function describeResponse(response) {
  return { status: response.status, type: response.headers.get('content-type'), body: await response.text() }
}

export async function simulate({ createInteractionAnswerRoute }, scenario) {
  const { sidecar, steps, logs, options } = createWorld(scenario)
  const response = await createInteractionAnswerRoute(options).answer(answerRequest(scenario.body))
  return { ...(await describeResponse(response)), steps, logs, answers: sidecar.answers }
}
