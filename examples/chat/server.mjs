// A chat with a scripted agent, on all four modules: node examples/chat/server.mjs [DATA_DIRECTORY]
// It has no accounts, so it listens on loopback only. PORT picks the port.
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { resolve } from 'node:path'

import { openChat } from './chat.mjs'

const chat = await openChat(resolve(process.argv[2] ?? '.chat-data'))

const file = (name, type) => async () =>
  new Response(await readFile(new URL(name, import.meta.url)), {
    headers: { 'Content-Type': `${type}; charset=utf-8` },
  })

const routes = {
  'GET /': file('index.html', 'text/html'),
  'GET /page.mjs': file('page.mjs', 'text/javascript'),
  'POST /turns': chat.startTurn,
  'POST /answers': chat.answer,
  'POST /crash': chat.loseSandbox,
  'POST /recovery': chat.replaceSandbox,
}

/** Any web page can send requests to loopback, so only our own is let in. */
const isFromOurPage = (headers) => (headers.get('Origin') ?? origin) === origin

async function serve(incoming) {
  const { method, headers, url } = incoming
  const request = new Request(origin + url, {
    method,
    headers,
    body: method === 'POST' ? incoming : null,
    duplex: 'half',
  })
  if (!isFromOurPage(request.headers)) return new Response('Forbidden', { status: 403 })
  return (await routes[`${method} ${url}`]?.(request)) ?? new Response('Not found', { status: 404 })
}

const server = createServer(async (incoming, outgoing) => {
  const response = await serve(incoming).catch((error) => Response.json({ error: error.message }, { status: 500 }))
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text())
})
server.on(
  'upgrade',
  chat.host.handleUpgrade({
    authorize: async ({ headers }) =>
      isFromOurPage(headers) ? { ok: true } : { ok: false, response: new Response('Forbidden', { status: 403 }) },
  }),
)
await once(server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1'), 'listening')
const origin = `http://127.0.0.1:${server.address().port}`
console.log(`Open ${origin}`)
