export * from './directory/index.js'
export * from './handle.js'
