import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { root } from './project.mjs'

/** Each platform package's Rust target. */
export const TARGETS = JSON.parse(readFileSync(join(root, 'facade/loader/platforms.json'), 'utf8'))

/** Where a binary waits to be packed for the registry. */
export const prebuiltPath = (platform) => join(root, 'npm', platform, `turnkeep.${platform}.node`)
