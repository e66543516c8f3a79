import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'

import { root, run } from './project.mjs'

// Only the shared library: building the fuzzers' rlib beside it would turn link-time optimisation off.
const BUILD = ['rustc', '--lib', '--crate-type', 'cdylib', '--locked', '--message-format=json-render-diagnostics']

/** Compiles the crate, and gives the path of the library. */
export function buildLibrary(args, { env, cargo = 'cargo' } = {}) {
  const messages = run(cargo, [...BUILD, ...args], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  return messages
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line))
    .findLast((message) => message.target?.name === 'turnkeep')
    .filenames.find((name) => /\.(so|dylib|dll|wasm)$/.test(name))
}

/** Whether the Rust on PATH has a standard library for `triple`. */
export function hasTarget(triple) {
  const { stdout } = spawnSync('rustc', ['--print', 'target-libdir', '--target', triple], {
    cwd: root,
    encoding: 'utf8',
  })
  return existsSync(stdout?.trim() ?? '')
}
