// `turnkeep/host` for Workers and browsers, where its `node:` and `ws` imports would break the bundle.
import { requireNative } from '../errors.js'

export async function openTurnHost(): Promise<void> {
  requireNative('openTurnHost')
}
