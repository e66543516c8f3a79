// Compiles the Rust for this machine, and writes the private binding's declarations.
import { copyFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

import { generateTypeDef } from '@napi-rs/cli'

import { thisPlatform } from '../facade/loader/this-platform.mjs'
import { buildLibrary } from './cargo.mjs'
import { root } from './project.mjs'

const BINDING_HEADER = `// Generated from src/binding by \`npm run build\`.
type Live = unknown
type Text = string
type Units = string
`

export async function buildAddon({ profile }) {
  const typeDefDir = join(root, 'target', profile, 'type-defs')
  mkdirSync(typeDefDir, { recursive: true })
  const library = buildLibrary(['--profile', profile], { env: { NAPI_TYPE_DEF_TMP_FOLDER: typeDefDir } })

  // By rename: overwriting a library that a running process has mapped would crash it.
  const addon = join(root, 'dist', `turnkeep.${thisPlatform()}.node`)
  copyFileSync(library, `${addon}.new`)
  renameSync(`${addon}.new`, addon)

  const { dts } = await generateTypeDef({ typeDefDir, cwd: root, dtsHeader: BINDING_HEADER, constEnum: false })
  writeFileSync(join(root, 'facade/binding.d.ts'), dts)
}
