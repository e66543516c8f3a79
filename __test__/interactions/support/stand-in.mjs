// A stand-in for a sandbox's sidecar, in memory or on a loopback port.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { Readable } from 'node:stream'

export const TOKEN = 'token-of-the-sandbox'

export const errorReply = (status, code = 'REFUSED', message = 'The sidecar refused') =>
  Response.json({ error: { code, message } }, { status })

/** A session's open asks. A `wedged` one accepts answers and stays blocked. */
export function createSidecar(asks, { wedged = false } = {}) {
  const sidecar = {
    asks: [...asks],
    answers: [],
    withdraw(id) {
      sidecar.asks = sidecar.asks.filter((ask) => ask?.id !== id)
    },
    list: () => Response.json({ data: { interactions: sidecar.asks } }),
    respond(answer) {
      if (!sidecar.asks.some((ask) => ask?.id === answer.id)) return errorReply(404, 'NOT_FOUND')
      sidecar.answers.push(answer)
      if (!wedged) sidecar.withdraw(answer.id)
      return Response.json({ data: { ok: true } })
    },
    async handle(request) {
      if (request.headers.get('authorization') !== `Bearer ${TOKEN}`) return errorReply(401, 'UNAUTHORIZED')
      return request.method === 'GET' ? sidecar.list() : sidecar.respond(await request.json())
    },
  }
  return sidecar
}

/** A connection whose every call is answered by `fetchImpl`, so that nothing reaches a socket. */
export const connectionTo = (fetchImpl, overrides) => ({
  runtimeUrl: 'http://127.0.0.1/box/',
  sessionId: 'session-1',
  authToken: TOKEN,
  fetchImpl,
  ...overrides,
})

/** Serves a `Request` handler on loopback, and gives its URL and a way to stop it. */
export async function serve(handle) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming
    const body = method === 'GET' ? null : Readable.toWeb(incoming)
    const response = await handle(new Request(url + incoming.url, { method, headers, body, duplex: 'half' }))
    outgoing.writeHead(response.status, Object.fromEntries(response.headers))
    for await (const chunk of response.body ?? []) outgoing.write(chunk)
    outgoing.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  return { url, close: () => server.close().closeAllConnections() }
}
