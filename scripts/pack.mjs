// node scripts/pack.mjs DIR             turnkeep, and the package of this machine's addon, to install side by side
// node scripts/pack.mjs DIR --registry  turnkeep with its optional dependencies, and each package built into npm/
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join, resolve } from 'node:path'
import { parseArgs } from 'node:util'

import { thisPlatform } from '../facade/loader/this-platform.mjs'
import { prebuiltPath, TARGETS } from './platforms.mjs'
import { manifest, root, run } from './project.mjs'

const { values, positionals } = parseArgs({ allowPositionals: true, options: { registry: { type: 'boolean' } } })
const destination = resolve(process.env.INIT_CWD ?? '.', positionals[0] ?? '.')
// Provenance names the repository that published a package, which the package has to name too.
const repository = process.env.GITHUB_REPOSITORY && {
  type: 'git',
  url: `git+${process.env.GITHUB_SERVER_URL}/${process.env.GITHUB_REPOSITORY}.git`,
}

function pack(packageJson, copyFiles) {
  const stage = mkdtempSync(join(tmpdir(), 'turnkeep-pack-'))
  for (const name of ['LICENSE', 'NOTICE']) cpSync(join(root, name), join(stage, name))
  copyFiles(stage)
  writeFileSync(join(stage, 'package.json'), JSON.stringify({ ...packageJson, repository }, null, 2))
  const name = run('npm', ['pack', '--loglevel=error'], { cwd: stage, stdio: ['ignore', 'pipe', 'inherit'] }).trim()
  cpSync(join(stage, name), join(destination, name))
  rmSync(stage, { recursive: true })
  console.log(join(destination, name))
}

function packAddon(platform, binary) {
  const packageJson = JSON.parse(readFileSync(join(root, 'npm', platform, 'package.json'), 'utf8'))
  pack(packageJson, (stage) => cpSync(binary, join(stage, basename(binary))))
}

function packMain(optionalDependencies) {
  const filter = (path) => !path.endsWith('.node')
  pack({ ...manifest, scripts: undefined, devDependencies: undefined, optionalDependencies }, (stage) => {
    for (const name of [...manifest.files, 'README.md'])
      cpSync(join(root, name), join(stage, name), { recursive: true, filter })
  })
}

mkdirSync(destination, { recursive: true })
if (values.registry) {
  const platforms = Object.keys(TARGETS)
  for (const platform of platforms) if (existsSync(prebuiltPath(platform))) packAddon(platform, prebuiltPath(platform))
  packMain(Object.fromEntries(platforms.map((platform) => [`turnkeep-${platform}`, manifest.version])))
} else {
  packAddon(thisPlatform(), join(root, 'dist', `turnkeep.${thisPlatform()}.node`))
  packMain()
}
