import { instantiate } from './wasm.js'

// Awaited while the module loads, so that synchronous functions are ready when it is imported.
const response = await fetch(new URL('./turnkeep.wasm', import.meta.url))
if (!response.ok) throw new Error(`turnkeep could not fetch ${response.url}: status ${response.status}`)

export const core: unknown = instantiate(await WebAssembly.compile(await response.arrayBuffer()))
