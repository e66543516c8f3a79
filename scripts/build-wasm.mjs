// Compiles the core, without the disk and database code, to WebAssembly.
import { copyFileSync } from 'node:fs'
import { join } from 'node:path'

import { buildLibrary } from './cargo.mjs'
import { root } from './project.mjs'

export const WASM_TARGET = 'wasm32-unknown-unknown'
export const WASM_PATH = join(root, 'dist/web/turnkeep.wasm')

export function buildWasm() {
  const features = ['--no-default-features', '--features', 'binding']
  const linking = ['--', '-Clink-arg=--compress-relocations', '-Clink-arg=--export=__stack_pointer']
  copyFileSync(buildLibrary(['--profile', 'wasm', '--target', WASM_TARGET, ...features, ...linking]), WASM_PATH)
}
