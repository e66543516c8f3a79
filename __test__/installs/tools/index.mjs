// The programs of this folder's package. They are installed without scripts, so native ones are run where they lie.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const modules = fileURLToPath(new URL('node_modules', import.meta.url))
const onlyPackageOf = (scope) => join(modules, scope, readdirSync(join(modules, scope))[0])

export const tool = (name) => join(modules, '.bin', name)
export const toolPackage = (name) => join(modules, name)
export const bun = join(onlyPackageOf('@oven'), 'bin/bun')
export const deno = join(onlyPackageOf('@deno'), 'deno')
