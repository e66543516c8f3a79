// Workers cannot compile bytes at run time, and import a compiled module instead.
import module from './turnkeep.wasm'
import { instantiate } from './wasm.js'

export const core: unknown = instantiate(module)
