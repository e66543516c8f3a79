export * from './interactions/index.js'
export * from './recovery/index.js'
export * from './snapshots/index.js'
export * from './turn-stream/index.js'
