// Bundles the TypeScript: as CommonJS for Node in dist/, and as ES modules for Workers and browsers in dist/web/.
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'

import { build } from 'rolldown'

import { WASM_PATH } from './build-wasm.mjs'
import { input, isExternal } from './entries.mjs'
import { root, write } from './project.mjs'

const loader = (name) => `facade/loader/${name}.ts`
const common = { cwd: root, transform: { target: 'es2022' }, experimental: { attachDebugInfo: 'none' } }
const naming = (extension) => ({
  entryFileNames: `[name].${extension}`,
  chunkFileNames: `shared-[name].${extension}`,
  comments: false,
})

/** The `.mjs` files only re-export, so that `require` and `import` give the same classes. */
async function buildForNode() {
  const { output } = await build({
    ...common,
    input: { ...input, loader: loader('node'), wasm: loader('wasm') },
    platform: 'node',
    external: isExternal,
    output: { ...naming('js'), dir: 'dist', format: 'cjs', strict: true, dynamicImportInCjs: false },
  })
  for (const { name, exports } of output.filter((chunk) => chunk.isEntry && chunk.name in input))
    write(`dist/${name}.mjs`, `import entry from './${name}.js'\n\nexport const { ${exports.join(', ')} } = entry\n`)
}

/** `#loader` stays an import, which package.json resolves for each runtime. */
async function buildForWeb() {
  const loaders = ['workerd', 'browser'].map((name) => [
    `loader-${name}`,
    loader(existsSync(WASM_PATH) ? name : 'absent'),
  ])
  await build({
    ...common,
    input: { ...input, ...Object.fromEntries(loaders), host: loader('host-on-web') },
    platform: 'browser',
    external: (id) => isExternal(id) || id === '#loader' || id.endsWith('.wasm'),
    makeAbsoluteExternalsRelative: false,
    output: { ...naming('mjs'), dir: 'dist/web', format: 'esm' },
  })
  // For test runners that pick the browser's files, and then run them in Node.
  write('dist/web/loader-node.mjs', "import loader from '../loader.js'\n\nexport const { core } = loader\n")
}

export async function buildFacade() {
  for (const file of readdirSync(join(root, 'dist'), { recursive: true }))
    if (/\.m?js$/.test(file)) rmSync(join(root, 'dist', file))
  await buildForNode()
  await buildForWeb()
}
