// Takes the place of the Workers and browser loaders in a build that has no turnkeep.wasm to import.
import { WITHOUT_WASM } from './without-wasm.js'

function refuse(): never {
  throw new Error(`Workers and browsers cannot load a native addon, and ${WITHOUT_WASM}`)
}

export const core: unknown = refuse()
