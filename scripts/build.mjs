// node scripts/build.mjs [--quick] [--facade-only]
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'

import { install, root } from './project.mjs'

const { values } = parseArgs({ options: { quick: { type: 'boolean' }, 'facade-only': { type: 'boolean' } } })

install('.')
mkdirSync(join(root, 'dist'), { recursive: true })
if (!values['facade-only']) {
  const { buildAddon } = await import('./build-addon.mjs')
  await buildAddon({ profile: values.quick ? 'quick' : 'release' })
}
const { buildFacade } = await import('./build-facade.mjs')
await buildFacade()
