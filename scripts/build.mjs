// node scripts/build.mjs [--quick] [--wasm] [--facade-only]
//   --quick        a build of the addon that takes seconds after the first, and is a little slower
//   --wasm         the WebAssembly build too, which needs Rust's wasm32-unknown-unknown target
//   --facade-only  leave the addon as it is
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'

import { buildWasm } from './build-wasm.mjs'
import { install, root } from './project.mjs'

const flag = { type: 'boolean' }
const { values } = parseArgs({ options: { quick: flag, wasm: flag, 'facade-only': flag } })

install('.')
mkdirSync(join(root, 'dist/web'), { recursive: true })

// Imported late, because they need the packages that were just installed.
if (!values['facade-only'])
  await (await import('./build-addon.mjs')).buildAddon({ profile: values.quick ? 'quick' : 'release' })
if (values.wasm) buildWasm()
await (await import('./build-facade.mjs')).buildFacade()
await (await import('./build-declarations.mjs')).buildDeclarations()
