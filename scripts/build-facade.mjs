// Bundles the TypeScript for Node, and its declarations.
import { writeFileSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'

import { build } from 'rolldown'
import { dts } from 'rolldown-plugin-dts'

import { root } from './project.mjs'

const ENTRIES = ['recovery', 'snapshots', 'turn-stream', 'interactions', 'host']
const input = {
  index: 'facade/index.ts',
  ...Object.fromEntries(ENTRIES.map((name) => [name, `facade/${name}/index.ts`])),
}
const isPackage = (id) => /^(node:|ws$|@aws-sdk\/)/.test(id)
const write = (path, text) => writeFileSync(join(root, path), text)

/** One CommonJS build, and `.mjs` files that only re-export it, so that `require` and `import` share classes. */
async function buildForNode() {
  const { output } = await build({
    cwd: root,
    input,
    platform: 'node',
    external: isPackage,
    transform: { target: 'node20' },
    output: { dir: 'dist', format: 'cjs', chunkFileNames: 'shared-[name].js', comments: false, strict: true },
  })
  for (const { name, exports } of output.filter((chunk) => chunk.isEntry))
    write(`dist/${name}.mjs`, `import entry from './${name}.js'\n\nexport const { ${exports.join(', ')} } = entry\n`)
}

async function bundleDeclarations(name, plugins = []) {
  const { output } = await build({
    cwd: root,
    input: { [name]: input[name] },
    external: isPackage,
    plugins: [...plugins, dts({ cwd: root, emitDtsOnly: true, oxc: { stripInternal: true } })],
    write: false,
  })
  const { code, exports } = output.find((chunk) => chunk.fileName.endsWith('.d.ts'))
  return { code: code.replace(/^\/\/#(end)?region.*\n/gm, ''), exports }
}

/** Each type is declared once, in index.d.ts: a class with protected members is not assignable to a copy of itself. */
async function buildDeclarations() {
  const header = '// Generated from facade/ by `npm run build`.\n'
  write('index.d.ts', `${header}${(await bundleDeclarations('index')).code}\n`)
  write('dist/index.d.mts', "export * from '../index.js'\n")

  const restFromIndex = {
    name: 'rest-from-index',
    resolveId(id, importer) {
      if (!importer?.endsWith('.d.ts')) return null
      const outside = relative(join(root, 'facade/host'), resolve(importer, '..', id)).startsWith('..')
      return outside ? { id: '../index.js', external: 'absolute' } : null
    },
  }
  for (const name of ENTRIES) {
    const { code, exports } = await bundleDeclarations(name, name === 'host' ? [restFromIndex] : [])
    write(`dist/${name}.d.ts`, name === 'host' ? code : `export { ${exports.join(', ')} } from '../index.js'\n`)
    write(`dist/${name}.d.mts`, `export * from './${name}.js'\n`)
  }
}

export async function buildFacade() {
  await buildForNode()
  await buildDeclarations()
}
