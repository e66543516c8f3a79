// Compiles the Rust for this machine, and writes the private binding's declarations.
import { copyFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

import { generateTypeDef } from '@napi-rs/cli'

import { root, run } from './project.mjs'

const BINDING_HEADER = `// Generated from src/binding by \`npm run build\`.
type Live = unknown
type Text = string
type Units = string
`

export async function buildAddon({ profile }) {
  const typeDefDir = join(root, 'target', profile, 'type-defs')
  mkdirSync(typeDefDir, { recursive: true })
  const messages = run('cargo', ['build', '--profile', profile, '--message-format=json-render-diagnostics'], {
    env: { NAPI_TYPE_DEF_TMP_FOLDER: typeDefDir },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const library = messages
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .findLast((message) => message.target?.kind.includes('cdylib'))
    .filenames.find((name) => /\.(so|dylib|dll)$/.test(name))

  // By rename: overwriting a library that a running process has mapped would crash it.
  const addon = join(root, 'dist', `turnkeep.${process.platform}-${process.arch}-gnu.node`)
  copyFileSync(library, `${addon}.new`)
  renameSync(`${addon}.new`, addon)

  const { dts } = await generateTypeDef({ typeDefDir, cwd: root, dtsHeader: BINDING_HEADER, constEnum: true })
  writeFileSync(join(root, 'facade/binding.d.ts'), dts)
}
