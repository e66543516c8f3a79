export { captureDirectory } from './capture.js'
export { restoreDirectory } from './restore.js'
export { openBlobStore } from './store.js'
export type * from './types.js'
