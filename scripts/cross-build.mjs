// node scripts/cross-build.mjs [PLATFORM...] [--check]
// Builds each platform's addon into npm/, or with --check only lints its code. Needs zig and cargo-zigbuild.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { parseArgs } from 'node:util'

import { buildLibrary, hasTarget } from './cargo.mjs'
import { prebuiltPath, TARGETS } from './platforms.mjs'
import { root, run } from './project.mjs'

const OLDEST_GLIBC = '2.17'

/** The arguments and environment that select a target, compiling its standard library if none is installed. */
function select(triple, suffix = '') {
  const args = ['--target', triple + suffix]
  return hasTarget(triple) ? { args, env: {} } : { args: [...args, '-Zbuild-std'], env: { RUSTC_BOOTSTRAP: '1' } }
}

/**
 * Without Apple's SDK the linker needs to be told only where these are at run time. Their symbols are then found as
 * Node-API's are, when the addon loads.
 */
function describeAppleFrameworks() {
  const folder = join(root, 'target/apple-frameworks')
  for (const name of ['CoreFoundation', 'Security', 'SystemConfiguration']) {
    const stub = [
      '--- !tapi-tbd',
      'tbd-version: 4',
      'targets: [ x86_64-macos, arm64-macos ]',
      `install-name: '/System/Library/Frameworks/${name}.framework/Versions/A/${name}'`,
      '...\n',
    ]
    mkdirSync(join(folder, `${name}.framework`), { recursive: true })
    writeFileSync(join(folder, `${name}.framework`, `${name}.tbd`), stub.join('\n'))
  }
  return ['--', '-L', `framework=${folder}`]
}

function build(platform, triple) {
  // Only Windows has Microsoft's libraries. Its own linker is used there.
  const cargo = triple.endsWith('msvc') || process.platform === 'darwin' ? 'cargo' : 'cargo-zigbuild'
  const { args, env } = select(triple, triple.endsWith('linux-gnu') ? `.${OLDEST_GLIBC}` : '')
  const linking = cargo !== 'cargo' && triple.endsWith('darwin') ? describeAppleFrameworks() : []
  copyFileSync(buildLibrary(['--release', ...args, ...linking], { env, cargo }), prebuiltPath(platform))
}

/** Checking links nothing, so the C libraries' compiler may be one that does nothing. */
function check(triple) {
  const { args, env } = select(triple)
  const PATH = join(root, 'scripts/no-compiler') + delimiter + process.env.PATH
  const noCompiler = join(root, 'scripts/no-compiler/clang')
  run('cargo', ['clippy', '--locked', ...args, '--', '-D', 'warnings'], {
    env: { ...env, PATH, TARGET_CC: noCompiler, TARGET_AR: noCompiler },
  })
}

const { values, positionals } = parseArgs({ allowPositionals: true, options: { check: { type: 'boolean' } } })
for (const platform of positionals.length > 0 ? positionals : Object.keys(TARGETS)) {
  const triple = TARGETS[platform]
  if (!triple) throw new Error(`Unknown platform ${platform}. Choose from: ${Object.keys(TARGETS).join(', ')}`)
  const checkOnly = values.check || (triple.endsWith('msvc') && process.platform !== 'win32')
  console.log(`${checkOnly ? 'Checking' : 'Building'} ${platform}`)
  if (checkOnly) check(triple)
  else build(platform, triple)
}
