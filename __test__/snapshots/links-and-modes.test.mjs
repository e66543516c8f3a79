import assert from 'node:assert/strict'
import { chmodSync, existsSync, statSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { describe, test } from 'node:test'

import { captureSandboxFiles, restoreSandboxFiles } from 'turnkeep/snapshots'

import { scratchDirectory, skipOnWindows } from '../support/environment.mjs'
import { diskHandle, plant, survey } from './support/disk-handle.mjs'
import { refusal } from './support/refusal.mjs'
import { intercept, keyOf, logged, memoryStore, storedEntry } from './support/stores.mjs'

const NAMES = ['-rf', 'two words', "it's", 'a\nb', '$(echo x)', '`echo x`', '*', '"', ';', '日本', '!']
const TARGETS = [
  '/absolute/nowhere',
  '../up',
  '-n',
  'ends\n\n',
  "'%s\\n'",
  'dot.',
  '日本',
  Buffer.from([0xff, 0x25, 0x0a]),
]
const needsShell = (path) =>
  refusal('UNSUPPORTED_ENTRY', new RegExp(`^Unsupported entry '${path}': .*process.exec.*exclude$`))
const findProgram = (name) =>
  process.env.PATH.split(delimiter)
    .map((directory) => join(directory, name))
    .find(existsSync)

function awkwardTree(t) {
  const directory = plant(scratchDirectory(t), Object.fromEntries(NAMES.map((name) => [name, name])))
  plant(directory, { 'links/': '', 'real/a': 'a' })
  for (const [index, name] of NAMES.entries()) {
    chmodSync(join(directory, name), index % 2 ? 0o755 : 0o500)
    symlinkSync(TARGETS[index % TARGETS.length], join(directory, 'links', name))
  }
  symlinkSync('real', join(directory, 'alias'))
  return directory
}

describe('symlinks and modes', { skip: skipOnWindows }, () => {
  for (const name of ['sh', 'bash', 'zsh', 'busybox'])
    test(
      `round-trip with any name and target under ${name}`,
      { skip: !findProgram(name) && 'not installed' },
      async (t) => {
        const options = { shell: [findProgram(name)] }
        if (name === 'busybox') {
          const PATH = scratchDirectory(t)
          for (const tool of ['sh', 'chmod', 'ln', 'od', 'readlink', 'rm'])
            symlinkSync(findProgram(name), join(PATH, tool))
          Object.assign(options, { shell: [join(PATH, 'sh')], env: { PATH } })
        }
        const [source, target, blobs] = [awkwardTree(t), scratchDirectory(t), memoryStore()]
        const snapshot = await captureSandboxFiles(diskHandle(source, options), { blobs })
        for (let pass = 0; pass < 2; pass++) {
          await restoreSandboxFiles(diskHandle(target, options), { blobs }, snapshot)
          assert.deepEqual(survey(target), survey(source))
        }
      },
    )

  test("a manifest has a link's target as its blob, and only an executable's mode", async (t) => {
    const directory = plant(scratchDirectory(t), { private: '', run: '' })
    chmodSync(join(directory, 'private'), 0o600)
    chmodSync(join(directory, 'run'), 0o4750)
    symlinkSync('run', join(directory, 'link'))
    assert.deepEqual((await captureSandboxFiles(diskHandle(directory), { blobs: memoryStore() })).files, [
      { path: 'link', kind: 'file', blobKey: keyOf('run'), size: 3, link: true },
      { path: 'private', kind: 'file', blobKey: keyOf(''), size: 0 },
      { path: 'run', kind: 'file', blobKey: keyOf(''), size: 0, mode: 0o750 },
    ])
  })

  test('a restore replaces links without following them, and resets modes', async (t) => {
    const outside = plant(scratchDirectory(t), { a: 'outside' })
    const target = plant(scratchDirectory(t), { plain: 'same', 'link/x': '', locked: 'old' })
    chmodSync(join(target, 'plain'), 0o755)
    chmodSync(join(target, 'locked'), 0o444)
    for (const name of ['dir', 'stale', 'relinked']) symlinkSync(outside, join(target, name))
    symlinkSync(join(outside, 'a'), join(target, 'file'))
    const blobs = memoryStore()
    const files = [
      ...['dir/a', 'file', 'plain'].map((path) => storedEntry(blobs, path, 'same')),
      ...['link', 'relinked'].map((path) => storedEntry(blobs, path, 'file', { link: true })),
      storedEntry(blobs, 'locked', 'new', { mode: 0o400 }),
    ]
    await restoreSandboxFiles(diskHandle(target), { blobs }, { files })
    const link = { link: 'file' }
    assert.deepEqual(survey(target), {
      'dir/a': 'same',
      file: 'same',
      plain: 'same',
      link,
      relinked: link,
      locked: 'new',
    })
    assert.equal(statSync(join(target, 'locked')).mode & 0o777, 0o400)
    assert.deepEqual(survey(outside), { a: 'outside' })
  })

  test('commands are batched, and a plain tree needs none', async (t) => {
    const commands = []
    const counting = (directory) => {
      const { fs, process } = diskHandle(directory)
      return { fs, process: intercept(process, (call, method, command) => (commands.push(command), call())) }
    }
    const blobs = memoryStore()
    const roundTrip = async (source) => {
      const target = scratchDirectory(t)
      await restoreSandboxFiles(counting(target), { blobs }, await captureSandboxFiles(counting(source), { blobs }))
      assert.deepEqual(survey(target), survey(source))
    }
    const source = plant(scratchDirectory(t), { a: '' })
    await roundTrip(source)
    assert.equal(commands.length, 0)
    for (let index = 0; index < 150; index++) symlinkSync(`target${index}`, join(source, `${index}`.padEnd(200, '-')))
    await roundTrip(source)
    assert.equal(commands.length, 7)
    assert.ok(commands.every((command) => command.length < 25_000 && !command.includes('/workspace')))
  })

  test('without a shell in the same tree they are refused, and nothing changes', async (t) => {
    const elsewhere = scratchDirectory(t)
    const processes = [
      undefined,
      { exec: async () => ({ stdout: '', stderr: '', exitCode: 0 }) },
      { exec: async (command) => ({ stdout: command, stderr: '', exitCode: 0 }) },
      { exec: () => Promise.reject(new Error('not implemented')) },
      diskHandle(elsewhere).process,
    ]
    const store = memoryStore()
    const linked = scratchDirectory(t)
    symlinkSync('x', join(linked, 'link'))
    for (const process of processes) {
      await assert.rejects(
        captureSandboxFiles({ ...diskHandle(linked), process }, { blobs: store }),
        needsShell('link'),
      )
      await assert.rejects(
        restoreSandboxFiles({ ...diskHandle(linked), process }, { blobs: store }, { files: [] }),
        needsShell('link'),
      )
      for (const extra of [{ link: true }, { mode: 0o755 }, { mode: 0o600 }]) {
        const snapshot = { files: [storedEntry(store, 'special', 'x', extra)] }
        const { handle, blobs, calls } = logged(
          { ...diskHandle(plant(scratchDirectory(t), { stale: '' })), process },
          store,
        )
        await assert.rejects(restoreSandboxFiles(handle, { blobs }, snapshot), needsShell('special'))
        assert.deepEqual(
          calls.filter((call) => !/^(lstat|list) /.test(call)),
          [],
        )

        const empty = scratchDirectory(t)
        await assert.rejects(
          restoreSandboxFiles({ ...diskHandle(empty), process }, { blobs }, snapshot),
          needsShell('special'),
        )
        assert.deepEqual([survey(empty), survey(elsewhere)], [{}, {}])
      }
    }
  })

  test('a mode that neither runs nor hides a file is set if there is a shell, and otherwise left out', async (t) => {
    const blobs = memoryStore()
    const files = [storedEntry(blobs, 'a', 'x', { mode: 0o446 })]
    const twin = plant(scratchDirectory(t), { a: 'x' })
    const modeIn = (directory) => statSync(join(directory, 'a')).mode & 0o7777
    const usual = modeIn(twin)
    for (const shell of [{}, { process: undefined }, { process: diskHandle(twin).process }]) {
      const directory = plant(scratchDirectory(t), { a: 'old' })
      await restoreSandboxFiles({ ...diskHandle(directory), ...shell }, { blobs }, { files })
      assert.deepEqual(survey(directory), { a: 'x' })
      assert.deepEqual([modeIn(directory), modeIn(twin)], ['process' in shell ? usual : 0o446, usual])
    }
  })

  test('setuid and setgid are never restored', async (t) => {
    const [directory, blobs] = [scratchDirectory(t), memoryStore()]
    const files = [storedEntry(blobs, 'a', 'x', { mode: 0o6755 })]
    await restoreSandboxFiles(diskHandle(directory), { blobs }, { files })
    assert.deepEqual(survey(directory), { a: { mode: 0o755, content: 'x' } })
  })

  test("the probe's own failure is the refusal's cause", async (t) => {
    const cause = new Error('connection reset')
    const handle = { ...diskHandle(awkwardTree(t)), process: { exec: () => Promise.reject(cause) } }
    await assert.rejects(captureSandboxFiles(handle, { blobs: memoryStore() }), (error) => error.cause === cause)
  })

  test('a command that fails is reported', async (t) => {
    const blobs = memoryStore()
    const files = [storedEntry(blobs, 'n'.repeat(300), 'x', { link: true })]
    const restoring = restoreSandboxFiles(diskHandle(scratchDirectory(t)), { blobs }, { files })
    await assert.rejects(
      restoring,
      refusal('INVALID_WORKSPACE', /^A command for symlinks or file modes failed in the workspace: ln: /),
    )
  })

  test('a target that holds a secret, or that no link could have, is refused', async (t) => {
    const directory = scratchDirectory(t)
    const [handle, blobs] = [diskHandle(directory), memoryStore()]
    symlinkSync('/run/0123456789abcdef', join(directory, 'link'))
    const capturing = captureSandboxFiles(handle, { blobs }, undefined, { TOKEN: '0123456789abcdef' })
    await assert.rejects(
      capturing,
      refusal('INVALID_PATH', /^The link target '\/run\/\*{16}' contains the secret 'TOKEN'/),
    )
    assert.equal(blobs.values.size, 0)
    for (const target of ['', 'a\0b']) {
      const restoring = restoreSandboxFiles(
        handle,
        { blobs },
        { files: [storedEntry(blobs, 'a', target, { link: true })] },
      )
      await assert.rejects(restoring, refusal('INVALID_BLOB', "Snapshot blob for 'a' is not a symlink target"))
    }
    assert.deepEqual(Object.keys(survey(directory)), ['link'])
  })
})
