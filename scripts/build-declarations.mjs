// Writes index.d.ts, and the declarations of each entry point.
import { join, relative, resolve } from 'node:path'

import { format } from 'oxfmt'
import { build } from 'rolldown'
import { dts } from 'rolldown-plugin-dts'

import { ENTRIES, input, isExternal } from './entries.mjs'
import { root, write } from './project.mjs'

async function bundleDeclarations(name, plugins = []) {
  const { output } = await build({
    cwd: root,
    input: { [name]: input[name] },
    external: isExternal,
    plugins: [...plugins, dts({ cwd: root, emitDtsOnly: true, oxc: { stripInternal: true } })],
    write: false,
  })
  const { code, exports } = output.find((chunk) => chunk.fileName.endsWith('.d.ts'))
  // The bundler leaves a member's comment at the end of the line before, where editors do not look for it.
  const tidied = code.replace(/^\/\/#(end)?region.*\n/gm, '').replace(/(\S) (?=\/\*\*)|(\*\/)(?=\S)/g, '$1$2\n')
  const spaced = tidied.replace(/^(?=\/\*\*|export )/gm, '\n')
  return {
    code: (await format('index.d.ts', spaced, { printWidth: 120, semi: false, singleQuote: true })).code,
    exports,
  }
}

/** Each type is declared once, in index.d.ts: a class with protected members is not assignable to a copy of itself. */
export async function buildDeclarations() {
  const header = '// Generated from facade/ by `npm run build`.\n\n'
  write('index.d.ts', `${header}${(await bundleDeclarations('index')).code}`)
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
