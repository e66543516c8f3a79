// An app outside the checkout, which installs turnkeep and runs the tour.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'

import { root } from '../../scripts/project.mjs'

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'turnkeep-installs-')))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))

const hasRust = (folder) => existsSync(join(folder, 'cargo')) || existsSync(join(folder, 'rustc'))
const isOurs = ([name]) =>
  /^(npm_(package|lifecycle|config_local_prefix)|NODE_PATH|NODE_TEST_CONTEXT|INIT_CWD)/.test(name)
const USERS_ENVIRONMENT = {
  ...Object.fromEntries(Object.entries(process.env).filter((entry) => !isOurs(entry))),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !hasRust(folder))
    .join(delimiter),
  NO_COLOR: '1',
}

export class App {
  constructor(name) {
    this.path = join(scratch, name)
    mkdirSync(this.path)
    this.write('package.json', JSON.stringify({ name, private: true }))
    cpSync(join(root, 'examples'), join(this.path, 'examples'), { recursive: true })
  }

  write(name, text) {
    writeFileSync(join(this.path, name), text)
  }

  /** Runs with no Rust on PATH, and gives the exit status and all that was printed. */
  attempt(command, args, env) {
    const options = { cwd: this.path, encoding: 'utf8', env: { ...USERS_ENVIRONMENT, ...env } }
    const { status, stdout, stderr, error } = spawnSync(command, args, options)
    return { status, output: `${stdout}${stderr}${error ?? ''}` }
  }

  run(command, args, env) {
    const { status, output } = this.attempt(command, args, env)
    assert.equal(status, 0, `${command} ${args.join(' ')}\n${output}`)
    return output
  }

  tour(command = process.execPath, args = ['examples/tour/index.mjs']) {
    const output = this.run(command, [...args, 'examples'])
    assert.match(output, /identical to the original/)
    assert.match(output, /replacement_completed/)
  }
}

/** Packs what is built, and gives the tarballs' paths, turnkeep's own first. */
export function pack(name, ...options) {
  const folder = join(scratch, name)
  const { status, stderr } = spawnSync(process.execPath, [join(root, 'scripts/pack.mjs'), folder, ...options])
  assert.equal(status, 0, `${stderr}`)
  return readdirSync(folder)
    .sort()
    .map((file) => join(folder, file))
}
