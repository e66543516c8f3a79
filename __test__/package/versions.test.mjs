import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import { TARGETS } from '../../scripts/platforms.mjs'
import { manifest, root } from '../../scripts/project.mjs'

test('each platform has a package of this version, a release build and a release test', () => {
  assert.deepEqual(readdirSync(join(root, 'npm')).sort(), Object.keys(TARGETS).sort())
  const workflow = readFileSync(join(root, '.github/workflows/release.yml'), 'utf8')
  for (const [platform, target] of Object.entries(TARGETS)) {
    const { name, version, main, os, cpu } = JSON.parse(
      readFileSync(join(root, 'npm', platform, 'package.json'), 'utf8'),
    )
    assert.deepEqual([name, version, main], [`turnkeep-${platform}`, manifest.version, `turnkeep.${platform}.node`])
    assert.ok(platform.startsWith(`${os}-${cpu}`))
    assert.ok(
      workflow.includes(`platform: ${platform}, target: ${target}`) &&
        workflow.includes(`platform: ${platform}, runner`),
    )
  }
})
