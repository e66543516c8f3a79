import assert from 'node:assert/strict'
import { test } from 'node:test'

import { captureSandboxFiles } from 'turnkeep/snapshots'

import { createRandom } from '../support/random.mjs'
import { memoryHandle } from './support/memory-handle.mjs'
import { refusal } from './support/refusal.mjs'
import { keyOf, memoryStore } from './support/stores.mjs'

async function redacted(content, secrets) {
  const blobs = memoryStore()
  const { files } = await captureSandboxFiles(memoryHandle({ a: Buffer.from(content) }), { blobs }, undefined, secrets)
  const stored = Buffer.from(blobs.values.get(files[0].blobKey))
  assert.equal(files[0].blobKey, keyOf(stored))
  return stored
}

const SECRET = ' s3cr/t+"é😀" ?>~(x)&\'\nsecond line, long enough for base64 to be folded\n'
const json = (text) => JSON.stringify(text).slice(1, -1)
const asciiOnly = (text) => text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
const base64 = (text, encoding = 'base64') => Buffer.from(text).toString(encoding).replace(/=+$/, '')

const xml = (text) => text.replaceAll('&', '&amp;').replaceAll('>', '&gt;')

const FORMS = {
  plain: (text) => text,
  trimmed: (text) => text.trim(),
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  CR: (text) => text.replaceAll('\n', '\r'),
  'a YAML block': (text) => text.trim().replaceAll('\n', '\n    '),
  'a YAML block with CRLF': (text) => text.trim().replaceAll('\n', '\r\n  '),
  'a CSV field': (text) => text.replaceAll('"', '""'),
  'a SQL or YAML string': (text) => text.replaceAll("'", "''"),
  'a shell word': (text) => text.replaceAll("'", "'\\''"),
  'XML text': xml,
  'an XML attribute': (text) => xml(text).replaceAll('"', '&quot;'),
  'XML with every entity': (text) => xml(text).replaceAll('"', '&quot;').replaceAll("'", '&apos;'),
  JSON: json,
  'JSON within JSON': (text) => json(json(text)),
  'JSON as Python writes it': (text) => asciiOnly(json(text)),
  'JSON as PHP writes it': (text) => asciiOnly(json(text)).replaceAll('/', '\\/'),
  'a URL component': encodeURIComponent,
  'a URL component in lower case': (text) => encodeURIComponent(text).replace(/%../g, (escape) => escape.toLowerCase()),
  'a whole URL': encodeURI,
  'a form body': (text) => new URLSearchParams({ a: text }).toString().slice(2),
  "a URL's password": (text) => Object.assign(new URL('postgres://user@host'), { password: text }).password,
  base64,
  base64url: (text) => base64(text, 'base64url'),
  'folded base64': (text) => base64(text).replace(/.{76}(?=.)/g, '$&\n'),
  hex: (text) => Buffer.from(text).toString('hex'),
  'hex in upper case': (text) => Buffer.from(text).toString('hex').toUpperCase(),
  'UTF-16LE': (text) => Buffer.from(text, 'utf16le'),
  'UTF-16LE with CRLF': (text) => Buffer.from(text.trim().replaceAll('\n', '\r\n'), 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(text, 'utf16le').swap16(),
}

for (const [name, encode] of Object.entries(FORMS))
  test(`zeroes a secret, and nothing else: ${name}`, async () => {
    const form = Buffer.from(encode(SECRET))
    const between = (middle) => Buffer.concat([Buffer.from([0xff, 0xfe]), middle, Buffer.from('.')])
    assert.deepEqual(await redacted(between(form), { SECRET }), between(Buffer.alloc(form.length)))
  })

test('zeroes base64 at each alignment, up to the characters that the secret shares', async () => {
  const TOKEN = 'ghp_0123456789?~>'
  for (const encoding of ['base64', 'base64url'])
    for (const user of ['me:', 'you:', 'them:']) {
      const encoded = Buffer.from(Buffer.from(`${user}${TOKEN}@host`).toString(encoding))
      const expected = Buffer.from(encoded).fill(
        0,
        Math.floor((user.length * 8) / 6),
        Math.ceil(((user.length + TOKEN.length) * 8) / 6),
      )
      assert.deepEqual(await redacted(encoded, { TOKEN }), expected)
    }
})

test('zeroes a secret in a file that was encoded whole, wherever the lines break', async () => {
  const TOKEN = 'ghp_0123456789abcdefghijklmnopqrstuvwxyz'
  for (let indent = 0; indent < 57; indent++) {
    const folded = base64(`${' '.repeat(indent)}${TOKEN}${' '.repeat(60)}`).replace(/.{76}/g, '$&\r\n')
    const stored = (await redacted(folded, { TOKEN })).toString()
    const [before, after, ...others] = stored.split(/\0+/)
    assert.deepEqual([stored.length, others], [folded.length, []])
    assert.match(Buffer.from(before, 'base64').toString(), /^ *$/)
    assert.ok(folded.endsWith(after) && after.length <= 84)
  }
})

test('a short secret is zeroed only as it is, and one line of a secret is no secret', async () => {
  const stored = await redacted('abc 616263 first line', { SHORT: 'abc', LINES: 'first line\nsecond line', EMPTY: '' })
  assert.equal(stored.toString(), '\0\0\0 616263 first line')
})

test('a secret that is short once trimmed is zeroed, and the next line keeps its indentation', async () => {
  const stored = await redacted('a: hunter2, b: long-token\n  c', { SHORT: 'hunter2\n', LONG: 'long-token\n' })
  assert.equal(stored.toString().replaceAll('\0', '*'), 'a: *******, b: ***********  c')
})

test('zeroes the union of overlapping matches, as a plain search finds them', async () => {
  const random = createRandom()
  const text = (length) => Array.from({ length }, () => random.pick('xy')).join('')
  for (let round = 0; round < 200; round++) {
    const content = text(random.below(400))
    const secrets = random.list(4, () => text(1 + random.below(11)))
    const expected = Buffer.from(content)
    for (const secret of secrets)
      for (let at = content.indexOf(secret); at !== -1; at = content.indexOf(secret, at + 1))
        expected.fill(0, at, at + secret.length)
    assert.deepEqual(await redacted(content, { ...secrets }), expected)
  }
})

test('finds secrets across the pieces of a large file', async () => {
  const content = Buffer.alloc(3 * 2 ** 20 + 5, '.')
  const expected = Buffer.from(content)
  const form = Buffer.from(FORMS.hex(SECRET))
  for (const at of [0, 2 ** 16 - 3, 2 ** 20 - 1, 2 * 2 ** 20 - form.length + 1, content.length - form.length]) {
    form.copy(content, at)
    expected.fill(0, at, at + form.length)
  }
  assert.ok(expected.equals(await redacted(content, { SECRET })))
})

test('a secret that nearly matches everywhere does not take file times secret', async () => {
  const run = 'a'.repeat(20_000)
  const secrets = { END: `${run}b`, START: `c${run}`, MIDDLE: `${run}d${run}` }
  const content = Buffer.from(`${run.repeat(100)}b`)
  assert.ok((await redacted(content, secrets)).equals(Buffer.from(content).fill(0, content.length - 20_001)))
  assert.ok((await redacted(run.repeat(100), { run })).equals(Buffer.alloc(2_000_000)))
})

test('a long secret in a path is refused by name, and never quoted', async () => {
  const secrets = { TOKEN: '0123456789abcdef', STAGE: 'production' }
  const capture = (tree) => captureSandboxFiles(memoryHandle(tree), { blobs: memoryStore() }, undefined, secrets)
  const named = refusal(
    'INVALID_PATH',
    "The path 'logs/****************' contains the secret 'TOKEN'; rename or exclude it",
  )
  await assert.rejects(capture({ 'logs/0123456789abcdef': '' }), named)
  await assert.rejects(capture({ 'logs/0123456789abcdef/': '' }), named)
  await assert.rejects(
    capture({ '0123456789abcdef': { type: 'other', mode: 0 } }),
    refusal('UNSUPPORTED_ENTRY', "Unsupported entry '****************'"),
  )
  assert.equal((await capture({ production: '', '.git/0123456789abcdef': '' })).files[0].path, 'production')
})

test('secrets in a form that would be missed are a TypeError', async () => {
  for (const secrets of [
    new Map([['A', 'x']]),
    Promise.resolve({}),
    new Headers({ A: 'x' }),
    new URLSearchParams({ A: 'x' }),
    'x',
    null,
    { A: ['x', 'y'] },
    { A: () => 'x' },
    { A: { value: 'x' } },
    { A: Promise.resolve('x') },
  ])
    await assert.rejects(redacted('x', secrets), TypeError)
  assert.equal((await redacted('pin 1234', { PIN: 1234, UNSET: undefined })).toString(), 'pin \0\0\0\0')
})
