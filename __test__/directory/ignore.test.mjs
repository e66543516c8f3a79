import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { captureDirectory, restoreDirectory } from 'turnkeep/snapshots'
import { createRandom } from '../support/random.mjs'
import { MIB, native, pathsOf, posix, readTree, setUp, snapshotError, writeTree } from './support.mjs'

const needsGit = { skip: posix.skip || (spawnSync('git', ['--version']).status !== 0 && 'needs git') }
const roundTrip = (snapshot) => JSON.parse(JSON.stringify(snapshot))

test('ignores just what git does', needsGit, async (t) => {
  const random = createRandom()
  const { root, dir, blobs } = await setUp(t)
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_DIR: join(root, 'git'), GIT_WORK_TREE: dir }
  const git = (...args) => execFileSync('git', args, { cwd: dir, env, encoding: 'utf8', stdio: 'pipe' })
  git('init')
  const folders = ['', 'a/', 'a/b/', 'b/', 'b/a/', 'out/']
  const names = ['x.log', 'y.txt', 'é', '#c', '!n', 'sp ', '{a,b}', '$d', '[x]']
  writeTree(dir, Object.fromEntries(folders.flatMap((folder) => names.map((name) => [folder + name, '']))))
  // prettier-ignore
  const pieces = [
    '*', '**', 'a', 'b', 'out', '*.log', 'x.*', '?.txt', '[xy].*', '[!x].*', 'é', '#c', '\\#c', '\\!n', 'sp ', 'sp\\ ',
    '{a,b}', '$d', '\\[x\\]', '[x', 'y.tx[[:alpha:]]', 'x.log  ',
  ]
  const pattern = () => {
    const body = [random.pick(pieces), ...random.list(1, () => random.pick(pieces))].join('/')
    return random.pick(['', '', '!']) + random.pick(['', '', '/']) + body + random.pick(['', '', '/'])
  }
  for (let round = 0; round < 60; round++) {
    const text = () => random.pick(['', '\ufeff']) + random.list(6, pattern).join(random.pick(['\n', '\r\n']))
    const files = { '.gitignore': text(), 'a/.gitignore': text(), 'b/a/.gitignore': text() }
    writeTree(dir, files)
    const { files: entries } = await captureDirectory(dir, { blobs, gitignore: true })
    const ours = entries.filter((entry) => entry.kind === 'file').map((entry) => entry.path)
    const theirs = git('-c', 'core.ignoreCase=false', 'ls-files', '-oz', '--exclude-standard').split('\0').slice(0, -1)
    assert.deepEqual(ours.toSorted(), theirs.toSorted(), JSON.stringify(files))
  }
})

test('ignore adds to the default exclusions, and a restore applies it unasked', native, async (t) => {
  const tree = { a: 'a', 'dist/out': 'o', 'x.log': 'x', 'keep.log': 'k', '.env': 'e', '.gitignore': 'a' }
  const { dir, blobs } = await setUp(t, tree)
  const snapshot = roundTrip(await captureDirectory(dir, { blobs, ignore: ['dist/', '*.log', '!keep.log', '!.env'] }))
  assert.deepEqual(pathsOf(snapshot), ['.gitignore', 'a', 'keep.log'])

  writeTree(dir, { 'new/y.log': 'y', 'new/z': 'z' })
  assert.deepEqual((await restoreDirectory(dir, snapshot, { blobs })).removed, ['new/z'])
  assert.deepEqual(readTree(dir), { ...tree, 'new/y.log': 'y' })
})

test("a restore removes nothing that the snapshot's or the live ignore files cover", native, async (t) => {
  const tree = { '.gitignore': 'old/\n', 'old/data': 'o', 'venv/.gitignore': '*\n', 'venv/lib': 'l', a: 'a' }
  const { dir, blobs } = await setUp(t, tree)
  const snapshot = roundTrip(await captureDirectory(dir, { blobs, gitignore: true }))
  assert.deepEqual(pathsOf(snapshot), ['.gitignore', 'a', 'venv'])

  fs.rmSync(join(dir, 'venv/.gitignore'))
  writeTree(dir, { '.gitignore': 'new/\n', 'new/data': 'n', 'sub/.gitignore': 'db', 'sub/db': 'd', junk: 'j' })
  const { written, removed } = await restoreDirectory(dir, snapshot, { blobs })
  assert.deepEqual({ written, removed }, { written: ['.gitignore'], removed: ['junk', 'sub/.gitignore'] })
  assert.deepEqual(Object.keys(readTree(dir)).toSorted(), [
    '.gitignore',
    'a',
    'new/data',
    'old/data',
    'sub/db',
    'venv/lib',
  ])
})

test('a captured file is restored even if it has been ignored since', native, async (t) => {
  const { dir, blobs } = await setUp(t, { 'gen/a': 'a', 'gen/same': 's', build: 'script' })
  const snapshot = await captureDirectory(dir, { blobs, gitignore: true })
  writeTree(dir, { '.gitignore': 'gen/\n', 'gen/a': 'changed', 'gen/extra': 'e' })
  assert.deepEqual((await restoreDirectory(dir, snapshot, { blobs })).written, ['gen/a'])
  assert.deepEqual(readTree(dir), { 'gen/a': 'a', 'gen/same': 's', 'gen/extra': 'e', build: 'script' })

  fs.rmSync(join(dir, 'build'))
  writeTree(dir, { '.gitignore': 'build/\n', 'build/precious': 'p' })
  const before = readTree(dir)
  await assert.rejects(restoreDirectory(dir, snapshot, { blobs }), snapshotError('INVALID_PATH', /'build'/))
  assert.deepEqual(readTree(dir), before)
})

test('refuses ignore patterns past the limit', native, async (t) => {
  const { dir, blobs } = await setUp(t, { 'a/.gitignore': 'x'.repeat(MIB + 1) })
  await assert.rejects(captureDirectory(dir, { blobs, gitignore: true }), {
    name: 'RangeError',
    message: /a\/\.gitignore/,
  })
  await assert.rejects(captureDirectory(dir, { blobs, ignore: ['x'.repeat(MIB + 1)] }), RangeError)
})
