import { createHash } from 'node:crypto'

/** A question as a sidecar lists it. Two with the same title are duplicates. */
export function question(id, title = 'Which database should the service use?') {
  const options = ['PostgreSQL', 'SQLite', 'Decide later'].map((label) => ({ value: label, label }))
  const fields = [
    { name: 'choice', label: 'Database', required: true, type: 'select', options, multi: false },
    { name: 'note', label: 'Anything else?', type: 'text', multiline: true },
  ]
  const binding = {
    runId: 'run-1',
    provider: 'sandbox',
    environmentId: 'box-1',
    sessionId: 'session-1',
    executionId: 'execution-1',
    interactionId: id,
  }
  return signed({ id, kind: 'question', title, answerSpec: { fields }, binding })
}

function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`
  if (typeof value !== 'object' || value === null) return JSON.stringify(value)
  const keys = Object.keys(value).sort()
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`
}

/** The request with the digest of its present content. */
export function signed({ requestDigest: _stale, ...content }) {
  return { ...content, requestDigest: `sha256:${createHash('sha256').update(canonical(content)).digest('hex')}` }
}

/** A POST to the answer handler. Anything but a plain object is sent as it is. */
export function answerRequest(body) {
  const content = body.constructor === Object ? JSON.stringify(body) : body
  return new Request('http://127.0.0.1/answer', { method: 'POST', body: content, duplex: 'half' })
}
