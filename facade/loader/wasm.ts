import { instantiateNapiModuleSync } from '@emnapi/core'
import { createContext } from '@emnapi/runtime'

import { WasmTransfers } from './wasm-transfers.js'

/** Starts the WebAssembly build of the core, over emnapi's implementation of Node-API. */
export function instantiate(module: WebAssembly.Module): unknown {
  const context = createContext()
  // The core stays usable in `beforeExit` listeners, and under a content security policy that forbids `eval`.
  context.suppressDestroy()
  context.feature.supportNewFunction = false
  const transfers = new WasmTransfers(context)
  const { napiModule } = instantiateNapiModuleSync(module, {
    context,
    overwriteImports: ({ env, napi, emnapi }) => {
      const all = { ...env, ...napi, ...emnapi, ...transfers.imports }
      return { env: all, napi: all, emnapi: all }
    },
    beforeInit: ({ instance: { exports } }) => {
      transfers.attach(exports)
      for (const [name, register] of Object.entries(exports))
        if (name.startsWith('__napi_register__')) (register as () => void)()
    },
  })
  return napiModule.exports
}
