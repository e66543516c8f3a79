export { openTurnHost } from './open.js'
export type * from './types.js'
