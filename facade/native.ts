import { core } from '#loader'

import type * as Binding from './binding.js'

/** The Rust core: a native addon on Node, WebAssembly elsewhere. */
export const native = core as typeof Binding
