import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { compileFunction, createContext, runInContext } from 'node:vm'

/**
 * Loads an entry point as Jest does: the package's JavaScript in a realm of its own, with only `globals` added, and the
 * core outside it.
 */
export function loadInRealm(entry, globals = {}) {
  const parsingContext = createContext(globals)
  const modules = new Map()

  function load(path) {
    if (!modules.has(path)) {
      const module = { exports: {} }
      modules.set(path, module)
      const outside = createRequire(path)
      const require = (name) => (/^\.\/(?!loader|shared-node)/.test(name) ? load(outside.resolve(name)) : outside(name))
      const names = ['module', 'exports', 'require', '__filename', '__dirname']
      const run = compileFunction(readFileSync(path, 'utf8'), names, { parsingContext })
      run(module, module.exports, require, path, dirname(path))
    }
    return modules.get(path).exports
  }

  const exports = load(createRequire(import.meta.url).resolve(entry))
  return { exports, ...runInContext('({ Array, TypeError })', parsingContext) }
}
