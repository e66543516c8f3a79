// Stands in for the sidecar that runs beside an agent in its sandbox, and holds its questions until they are answered.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export async function startSidecar() {
  const asks = new Map()

  async function respond(request) {
    const sessionId = decodeURIComponent(request.url.split('/')[3])
    const outstanding = [...asks.values()].filter((ask) => ask.sessionId === sessionId)
    if (request.method === 'GET') return [200, { data: { interactions: outstanding.map((ask) => ask.request) } }]

    const answer = await json(request)
    const ask = outstanding.find((candidate) => candidate.request.id === answer.id)
    if (!ask) return [404, { error: { code: 'NOT_FOUND' } }]
    asks.delete(answer.id)
    ask.resolve(answer)
    return [200, {}]
  }

  const server = createServer(async (request, response) => {
    const [status, body] = await respond(request).catch(() => [400, {}])
    response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    url: `http://127.0.0.1:${server.address().port}`,

    /** What an agent does: asks a question, and waits for `answer`. */
    ask(sessionId, title, choices) {
      const options = choices.map((value) => ({ value, label: value }))
      const fields = [{ type: 'select', name: 'choice', label: title, options }]
      const request = { id: randomUUID(), kind: 'question', title, answerSpec: { fields } }
      return { request, answer: new Promise((resolve) => asks.set(request.id, { sessionId, request, resolve })) }
    },

    close() {
      server.close()
      server.closeAllConnections()
    },
  }
}
