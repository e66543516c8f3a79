import assert from 'node:assert/strict'
import { rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, delimiter, join } from 'node:path'
import { before, test } from 'node:test'

import { thisPlatform } from '../../facade/loader/this-platform.mjs'
import { manifest, root } from '../../scripts/project.mjs'
import { importPeer } from '../peers/index.mjs'
import { App, pack } from './app.mjs'
import { bun, deno, tool, toolPackage } from './tools/index.mjs'

const node = process.execPath
const ENTRIES = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => `turnkeep${path.slice(1)}`)
const ADDON = `turnkeep-${thisPlatform()}`
const esbuild = await importPeer('esbuild')

let app, tarballs
before(() => {
  tarballs = pack('tarballs')
  app = new App('from-tarballs')
  app.run('npm', ['install', ...tarballs])
})

const bundle = (entry, outfile, options) =>
  esbuild.build({ absWorkingDir: app.path, entryPoints: [entry], outfile, bundle: true, platform: 'node', ...options })

test('two tarballs install and run with no Rust', () => {
  const { version } = manifest
  assert.deepEqual(
    tarballs.map((path) => basename(path)),
    [`turnkeep-${version}.tgz`, `${ADDON}-${version}.tgz`],
  )
  assert.notEqual(app.attempt('cargo', ['--version']).status, 0)
  app.tour()
})

test('require and import give the same values, from every entry point', () => {
  app.write(
    'same.mjs',
    `import assert from 'node:assert/strict'
    import { createRequire } from 'node:module'
    const require = createRequire(import.meta.url)
    for (const entry of ${JSON.stringify(ENTRIES)}) {
      const imported = await import(entry)
      assert.deepEqual(Object.keys(imported), Object.keys(require(entry)).sort())
      for (const [name, value] of Object.entries(imported))
        assert.equal(value, require(entry.endsWith('host') ? entry : 'turnkeep')[name], name)
    }`,
  )
  app.run(node, ['same.mjs'])
})

test('an entry point loads no other, and no dependency', () => {
  const loaded = app.run(node, ['-p', "require('turnkeep/recovery'), Object.keys(require.cache).join()"])
  assert.doesNotMatch(loaded, /snapshots|turn-stream|interactions|host|wasm|\/ws\//)
})

test('types resolve under node16 and bundler', () => {
  const source = `import { SandboxSnapshotError, TurnStreamDO as FromRoot } from 'turnkeep'
    import { openTurnHost } from 'turnkeep/host'
    import { validateInteractionAnswerBody } from 'turnkeep/interactions'
    import { createWorkspaceSandboxRecoveryManager } from 'turnkeep/sandbox'
    import { captureDirectory, openBlobStore } from 'turnkeep/snapshots'
    import { acquireDurableTurnLock, createMemoryTurnStreamHarness } from 'turnkeep/turn-stream'

    export async function main(): Promise<unknown[]> {
      const host = await openTurnHost({ path: 'turns.db' })
      createWorkspaceSandboxRecoveryManager(host.recoveryStore)
      createMemoryTurnStreamHarness((state) => new FromRoot(state))
      // @ts-expect-error: no such scope
      await acquireDurableTurnLock(host.namespace, { workspaceId: '', threadId: '', executionId: '', scope: 'all' })
      const { files } = await captureDirectory('.', { blobs: await openBlobStore('blobs') })
      return [files[0].path, validateInteractionAnswerBody({}).ok, SandboxSnapshotError]
    }`
  for (const name of ['typed.cts', 'typed.mts']) app.write(name, source)
  const strict = [
    '--noEmit',
    '--strict',
    '--target',
    'es2022',
    '--types',
    'node',
    '--typeRoots',
    join(root, 'node_modules/@types'),
  ]
  const tsc = join(root, 'node_modules/.bin/tsc')
  app.run(tsc, [...strict, '--module', 'node16', 'typed.cts', 'typed.mts'])
  app.run(tsc, [...strict, '--module', 'esnext', '--moduleResolution', 'bundler', 'typed.mts'])
})

test('publint and arethetypeswrong are clean', () => {
  assert.match(app.run(tool('publint'), ['run', tarballs[0], '--strict', '--level', 'warning']), /All good/)
  app.run(tool('attw'), [tarballs[0], '--no-definitely-typed'])
})

for (const other of process.env.TURNKEEP_TEST_NODES?.split(delimiter) ?? [])
  test(`runs on ${other}`, () => app.tour(other))

test('runs on Bun', () => app.tour(bun))

test('runs on Deno', () =>
  app.tour(deno, ['run', '--allow-all', '--node-modules-dir=manual', 'examples/tour/index.mjs']))

test("runs under Jest, whose errors and buffers are another realm's", async () => {
  await bundle('examples/tour/steps.mjs', 'steps.cjs', { packages: 'external' })
  app.write(
    'tour.test.js',
    `test('tour', () => require('./steps.cjs').runTour('examples'), 60_000)
    test('errors', async () => {
      const { SandboxSnapshotError, captureSandboxFiles, captureDirectory } = require('turnkeep')
      await expect(captureSandboxFiles({ fs: {} }, { blobs: {} })).rejects.toBeInstanceOf(SandboxSnapshotError)
      await expect(captureDirectory(5, {})).rejects.toBeInstanceOf(TypeError)
    })`,
  )
  app.write('helpers.test.js', `test('key', () => expect(require('turnkeep').noticePartKey('a')).toBe('notice:a'))`)
  app.run(tool('jest'), ['tour.test.js'])
  app.run(tool('jest'), ['helpers.test.js', '--env', toolPackage('jest-environment-jsdom')])
})

test('runs under vitest', () => {
  app.write(
    'tour.spec.mjs',
    `import { runTour } from './examples/tour/steps.mjs'\ntest('tour', () => runTour('examples'), 60_000)`,
  )
  app.write(
    'helpers.spec.mjs',
    `// @vitest-environment jsdom
    import { noticePartKey } from 'turnkeep/interactions'
    test('key', () => expect(noticePartKey('a')).toBe('notice:a'))`,
  )
  for (const pool of ['forks', 'threads']) app.run(tool('vitest'), ['run', '.spec.', '--globals', '--pool', pool])
})

test('runs in server bundles', async () => {
  await bundle('examples/tour/index.mjs', 'esbuild.mjs', { format: 'esm', external: ['turnkeep', 'ws'] })
  app.tour(node, ['esbuild.mjs'])

  app.write('main.cjs', `require('./examples/tour/steps.mjs').runTour(process.argv[2])`)
  await bundle('main.cjs', 'esbuild.cjs', { external: ['turnkeep'] })
  app.tour(node, ['esbuild.cjs'])

  app.run(tool('vite'), ['build', '--ssr', 'examples/tour/index.mjs', '--outDir', 'vite'])
  app.tour(node, ['vite/index.mjs'])
})

test('a platform with no addon gets WebAssembly', () => {
  const script = `Object.defineProperty(process, 'arch', { value: 'riscv64' })
    const { threadChannelKey, openBlobStore } = require('turnkeep')
    console.log(threadChannelKey('w', 't'))
    openBlobStore('blobs').catch((error) => console.log(error.message))`
  assert.match(app.run(node, ['-e', script]), /^w:t\nopenBlobStore needs a disk/)
})

test('when no binary loads, the error names the platform, the package, the cause and the cure', () => {
  const broken = new App('broken')
  broken.run('npm', ['install', ...tarballs])
  const failure = () => broken.attempt(node, ['-e', "require('turnkeep')"]).output
  const lead = `for ${thisPlatform()} from the package ${ADDON}: `

  writeFileSync(join(broken.path, 'node_modules', ADDON, `turnkeep.${thisPlatform()}.node`), 'not a library'.repeat(99))
  assert.match(failure(), new RegExp(`${lead}.*invalid ELF header\nReinstall ${ADDON}@`))

  rmSync(join(broken.path, 'node_modules', ADDON), { recursive: true })
  assert.match(failure(), new RegExp(`${lead}Cannot find module.*\n.*npm install ${ADDON}@`))

  broken.write('old.js', "exports.coreVersion = () => '0.0.1'")
  symlinkSync('../old.js', join(broken.path, 'node_modules', `${ADDON}.js`))
  assert.match(failure(), new RegExp(`${lead}it is version 0.0.1, not ${manifest.version}`))
})
