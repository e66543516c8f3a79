import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, existsSync, readdirSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { after, before, test } from 'node:test'

import { thisPlatform } from '../../facade/loader/this-platform.mjs'
import { prebuiltPath, TARGETS } from '../../scripts/platforms.mjs'
import { root } from '../../scripts/project.mjs'
import { App, pack } from './app.mjs'
import { tool } from './tools/index.mjs'

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Which package arrives depends on its manifest alone, so this machine's addon stands in for those not built. */
function packEveryPlatform() {
  const standIns = Object.keys(TARGETS)
    .map(prebuiltPath)
    .filter((path) => !existsSync(path))
  try {
    for (const path of standIns) copyFileSync(join(root, 'dist', `turnkeep.${thisPlatform()}.node`), path)
    return pack('registry-tarballs', '--registry')
  } finally {
    for (const path of standIns) rmSync(path, { force: true })
  }
}

let verdaccio, npmrc
before(async () => {
  const publisher = new App('publisher')
  const address = `127.0.0.1:${await freePort()}`
  const packages = { '**': { access: '$all', publish: '$all' } }
  const config = {
    storage: './storage',
    packages,
    max_body_size: '50mb',
    web: { enable: false },
    log: { level: 'fatal' },
  }
  publisher.write('verdaccio.json', JSON.stringify(config))
  verdaccio = fork(tool('verdaccio'), ['--config', 'verdaccio.json', '--listen', address], {
    cwd: publisher.path,
    execArgv: [],
  })
  await once(verdaccio, 'message')

  npmrc = `registry=http://${address}/\n//${address}/:_authToken=anyone\ncache=.cache\nstore-dir=.store\ncache-dir=.cache\n`
  publisher.write('.npmrc', npmrc)
  for (const tarball of [...packEveryPlatform(), join(root, 'node_modules/ws')])
    publisher.run('npm', ['publish', tarball, '--ignore-scripts', '--registry', `http://${address}/`])
})
after(() => verdaccio.kill())

for (const [name, command, folder] of [
  ['npm', 'npm', 'node_modules'],
  ['pnpm', tool('pnpm'), 'node_modules/.pnpm'],
]) {
  test(`${name} installs this platform's addon and no other`, () => {
    const app = new App(`from-registry-${name}`)
    app.write('.npmrc', npmrc)
    app.run(command, ['add', 'turnkeep', 'ws', '--ignore-scripts'])
    const addons = readdirSync(join(app.path, folder)).filter((entry) => entry.startsWith('turnkeep-'))
    assert.deepEqual(
      addons.map((entry) => entry.split('@')[0]),
      [`turnkeep-${thisPlatform()}`],
    )
    app.tour()
  })
}
