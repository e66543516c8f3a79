import assert from 'node:assert/strict'
import { test } from 'node:test'

import { captureSandboxArtifacts } from 'turnkeep/snapshots'

import { assertSame } from '../support/same.mjs'
import { refusal } from './support/refusal.mjs'
import { bytesOf, keyOf, logged, memoryStore } from './support/stores.mjs'

const record = (artifactId, fields) => ({
  artifactId,
  runId: 'run',
  threadId: 't',
  name: 'n',
  mimeType: 'text/plain',
  size: 0,
  createdAt: 1,
  ...fields,
})

function bundleOf(records, sources) {
  const { blobs, calls } = logged({ fs: {} }, memoryStore())
  for (const [key, content] of Object.entries(sources)) blobs.values.set(key, bytesOf(content))
  return { blobs, calls, artifacts: { listForThread: async (threadId) => (threadId === 't' ? records : []) } }
}

test('stores redacted copies, and lists them frozen, by time and then by id', async () => {
  const records = [
    record('\u{10000}', { blobKey: 'shared' }),
    record('\uff21', { blobKey: 'shared' }),
    record('z', { createdAt: 0 }),
  ]
  const bundle = bundleOf(records, { shared: 'a=hunter2', 'artifacts/run/z': 'a=\0\0\0\0\0\0\0' })
  const artifacts = await captureSandboxArtifacts(bundle, 't', { KEY: 'hunter2' })
  const blobKey = keyOf('a=\0\0\0\0\0\0\0', 'artifacts')
  const artifact = (artifactId, createdAt) => ({
    artifactId,
    name: 'n',
    mimeType: 'text/plain',
    size: 9,
    blobKey,
    createdAt,
  })
  assertSame(artifacts, [artifact('z', 0), artifact('\uff21', 1), artifact('\u{10000}', 1)])
  assert.ok([artifacts, ...artifacts].every(Object.isFrozen))
  assert.deepEqual(bundle.calls, ['get shared', 'get artifacts/run/z', `head ${blobKey}`, `put ${blobKey}`])
  assert.deepEqual(bundle.blobs.values.get('shared'), bytesOf('a=hunter2'))
})

test("asks the bundle's resolver for the source", async () => {
  const bundle = {
    ...bundleOf([record('a', { blobKey: 'ignored' })], { 'mine/a': '1' }),
    resolveArtifactBlobKey: ({ artifactId }) => `mine/${artifactId}`,
  }
  assert.equal((await captureSandboxArtifacts(bundle, 't'))[0].blobKey, keyOf('1', 'artifacts'))
  assert.deepEqual(await captureSandboxArtifacts(bundle, 'another thread'), [])
})

test('stores nothing when a source is missing or a name holds a secret', async () => {
  const cases = [
    [record('b'), refusal('MISSING_ARTIFACT_BLOB', "Missing artifact source blob 'artifacts/run/b'")],
    [
      record('a', { name: '0123456789abcdef.txt' }),
      refusal('INVALID_PATH', /^The artifact name '\*{16}.txt' contains the secret 'TOKEN'/),
    ],
  ]
  for (const [bad, expected] of cases) {
    const bundle = bundleOf([record('a'), bad], { 'artifacts/run/a': '1' })
    await assert.rejects(captureSandboxArtifacts(bundle, 't', { TOKEN: '0123456789abcdef' }), expected)
    assert.ok(bundle.calls.every((call) => call.startsWith('get ')))
  }
})

test('needs an artifact store', () =>
  assert.rejects(
    captureSandboxArtifacts({ blobs: memoryStore() }, 't'),
    refusal('ARTIFACT_SUPPORT_REQUIRED', 'Snapshot artifact capture requires an artifact store'),
  ))
