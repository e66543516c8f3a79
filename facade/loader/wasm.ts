import { callImports } from './node-api/calls.js'
import { attach, type CoreExports } from './node-api/memory.js'
import { objectImports } from './node-api/objects.js'
import { primitiveImports } from './node-api/primitives.js'
import { ENV, enterCore, handleOf } from './node-api/scope.js'

let binding: object | undefined

/**
 * Starts the WebAssembly build of the core, once for each copy of this module: node-api/ serves a single instance.
 *
 * The binding is the same as the addon's, so node-api/ supplies the part of Node-API that it imports, and no more:
 * a function that the binding comes to need is a `LinkError` here. docs/architecture.md says why this is not emnapi.
 */
export function instantiate(module: WebAssembly.Module): unknown {
  if (binding) return binding
  const imports = { ...primitiveImports, ...objectImports, ...callImports }
  const core = new WebAssembly.Instance(module, { env: imports, napi: imports }).exports as unknown as CoreExports
  attach(core)
  for (const [name, register] of Object.entries(core)) if (name.startsWith('__napi_register__')) register()

  const exports = {}
  enterCore(() => core.napi_register_wasm_v1(ENV, handleOf(exports)))
  return (binding = exports)
}
