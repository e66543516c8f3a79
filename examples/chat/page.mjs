const transcript = document.querySelector('main')
const notice = document.querySelector('#notice')

// The tab remembers which turn it was watching, so that a reload can ask for it even if it has finished meanwhile.
let cursor = { executionId: sessionStorage.executionId, afterSeq: 0 }

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties))
}
const show = (className, textContent) => add(transcript, 'div', { className, textContent })

async function post(path, body) {
  const reply = await (await fetch(path, { method: 'POST', body: JSON.stringify(body) })).json()
  notice.textContent = reply.error ?? reply.notice ?? ''
  if (reply.recover) add(notice, 'button', { textContent: 'Replace it', onclick: () => post('/recovery') })
}

const renderers = {
  'session.run.started': ({ prompt }) => show('user', prompt),
  'session.run.failed': ({ message }) => show('note', `The turn failed: ${message}`),
  text({ text }) {
    const last = transcript.lastElementChild
    const bubble = last?.className === 'agent' ? last : show('agent', '')
    bubble.append(text)
  },
  interaction({ request: { id, title, answerSpec } }) {
    const card = Object.assign(show('question', title), { id })
    for (const { value, label } of answerSpec.fields[0].options) {
      const onclick = () => post('/answers', { id, outcome: 'accepted', data: { choice: [value] } })
      add(card, 'button', { textContent: label, onclick })
    }
  },
  'interaction.resolved'({ id, choice }) {
    const card = document.getElementById(id)
    card?.replaceChildren(card.firstChild, ' ', Object.assign(document.createElement('b'), { textContent: choice }))
  },
  checkpoint: ({ paths, redacted }) =>
    show('note', `Snapshot saved. Changed: ${paths.join(', ') || 'nothing'}. Redacted: ${redacted.join(', ')}.`),
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/api/session-stream?workspaceId=demo&threadId=main`)
  socket.onopen = () => socket.send(JSON.stringify({ type: 'sync', ...cursor }))
  socket.onclose = () => setTimeout(connect, 500)
  socket.onmessage = (frame) => {
    const { type, seq, data } = JSON.parse(frame.data)
    cursor = { executionId: data.executionId, afterSeq: seq }
    sessionStorage.executionId = data.executionId
    renderers[type]?.(data)
  }
}

document.querySelector('form').onsubmit = (event) => {
  event.preventDefault()
  post('/turns', { prompt: event.target.prompt.value })
  event.target.reset()
}
document.querySelector('#crash').onclick = () => post('/crash')
connect()
