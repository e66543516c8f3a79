import assert from 'node:assert/strict'
import { test } from 'node:test'

import { diffSnapshots } from 'turnkeep/snapshots'

import { refusal } from './support/refusal.mjs'
import { memoryStore, storedEntry } from './support/stores.mjs'

const file = (path, content = '', extra = {}) => storedEntry(memoryStore(), path, content, extra)
const directory = (path) => ({ path, kind: 'dir' })

test('lists added, changed and removed paths in order', () => {
  const before = {
    files: [
      file('same'),
      file('mode'),
      file('link', 'x'),
      file('kind'),
      file('edit'),
      file('gone'),
      directory('filled'),
    ],
  }
  const after = {
    files: [
      file('same', '', { mode: 0o644 }),
      file('mode', '', { mode: 0o755 }),
      file('link', 'x', { link: true }),
      directory('kind'),
      file('edit', '!'),
      file('filled/a'),
      file('.env'),
    ],
  }
  assert.deepEqual(diffSnapshots(before, after), {
    added: ['.env', 'filled/a'],
    changed: ['edit', 'kind', 'link', 'mode'],
    removed: ['gone'],
  })
  assert.deepEqual(diffSnapshots(after, after), { added: [], changed: [], removed: [] })
})

test('refuses what is not a snapshot', () => {
  for (const bad of [undefined, [], { files: 'a' }, { files: [null] }, { files: [{ path: 1 }] }])
    assert.throws(() => diffSnapshots({ files: [] }, bad), TypeError)
  assert.throws(
    () => diffSnapshots({ files: [file('../a')] }, { files: [] }),
    refusal('INVALID_PATH', "Unsafe snapshot path '../a'"),
  )
})
