import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'

import { version } from '../../package.json'
import { WITHOUT_WASM } from './without-wasm.js'
import platforms from './platforms.json'
import { thisPlatform } from './this-platform.mjs'

// A `require` that bundlers do not follow, so that none tries to parse the binary.
const requireAtRunTime = createRequire(import.meta.filename)

function loadAddon(platform: string): unknown {
  const packageName = `turnkeep-${platform}`
  const builtHere = `${import.meta.dirname}/turnkeep.${platform}.node`
  try {
    const addon = requireAtRunTime(existsSync(builtHere) ? builtHere : packageName) as { coreVersion(): string }
    if (addon.coreVersion() !== version) throw new Error(`it is version ${addon.coreVersion()}, not ${version}`)
    return addon
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException
    const cure =
      code === 'MODULE_NOT_FOUND'
        ? 'It is an optional dependency, which --omit=optional or a lock file from another platform leaves out. ' +
          `Run \`npm install ${packageName}@${version}\`. If you bundle your server, mark turnkeep as external.`
        : `Reinstall ${packageName}@${version} on this machine.`
    throw new Error(
      `turnkeep could not load its native addon for ${platform} from the package ${packageName}: ` +
        `${message.split('\n')[0]}\n${cure} Or set TURNKEEP_WASM=1 to use the slower WebAssembly build.`,
      { cause },
    )
  }
}

function loadWasm(reason: string): unknown {
  const path = `${import.meta.dirname}/web/turnkeep.wasm`
  if (!existsSync(path)) throw new Error(`${reason}, and ${WITHOUT_WASM}`)
  const { instantiate } = requireAtRunTime('./wasm.js') as typeof import('./wasm.js')
  return instantiate(new WebAssembly.Module(readFileSync(path)))
}

function load(): unknown {
  if (process.env.TURNKEEP_WASM === '1') return loadWasm('TURNKEEP_WASM is set')
  const platform = thisPlatform()
  const hasAddon = platform in platforms || existsSync(`${import.meta.dirname}/turnkeep.${platform}.node`)
  return hasAddon ? loadAddon(platform) : loadWasm(`turnkeep has no native addon for ${platform}`)
}

export const core: unknown = load()
