import { load } from '#loader'

import type * as Binding from './binding.js'

/** The Rust core: a native addon on Node, WebAssembly elsewhere. The build picks the loader. */
export const native = load() as typeof Binding
