// node scripts/build.mjs [OPTION...]
//   --quick             an addon that is a little slower, and rebuilds in seconds
//   --facade-only       leave the addon as it is
//   --wasm              the WebAssembly build too, which needs Rust's wasm32-unknown-unknown target
//   --wasm-if-possible  the same where that target is installed, and no WebAssembly build elsewhere
import { mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'

import { buildWasm, WASM_PATH, WASM_TARGET } from './build-wasm.mjs'
import { hasTarget } from './cargo.mjs'
import { install, root } from './project.mjs'

const flag = { type: 'boolean' }
const { values } = parseArgs({ options: { quick: flag, 'facade-only': flag, wasm: flag, 'wasm-if-possible': flag } })

install('.')
// Imported late, because they need the packages that were just installed.
const { buildAddon } = await import('./build-addon.mjs')
const { buildDeclarations } = await import('./build-declarations.mjs')
const { buildFacade } = await import('./build-facade.mjs')

mkdirSync(join(root, 'dist/web'), { recursive: true })
if (!values['facade-only']) await buildAddon({ profile: values.quick ? 'quick' : 'release' })

if (values.wasm || (values['wasm-if-possible'] && hasTarget(WASM_TARGET))) {
  buildWasm()
} else if (values['wasm-if-possible']) {
  rmSync(WASM_PATH, { force: true })
  console.warn(`Built without WebAssembly, which Workers and browsers need: Rust has no ${WASM_TARGET} target here.`)
}

await buildFacade()
await buildDeclarations()
