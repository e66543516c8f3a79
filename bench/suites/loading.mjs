import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'

import { WASM_PATH } from '../../scripts/build-wasm.mjs'
import { root } from '../../scripts/project.mjs'

export const title = 'Loading an entry point in a new process'

const ROUNDS = 15

/** Node's own start, and its module loader's, are left out on every side. */
function loadTime(load, { cwd = root, env } = {}) {
  const script = `import('node:os').then(async () => {
    const start = performance.now()
    await ${load}
    console.log(performance.now() - start)
  })`
  const once = () => Number(execFileSync(process.execPath, ['-e', script], { cwd, env: { ...process.env, ...env } }))
  return Array.from({ length: ROUNDS }, once).sort((a, b) => a - b)[ROUNDS >> 1]
}

export default function (bench) {
  const peers = join(root, '__test__/peers')
  for (const [entry, original] of [
    ['recovery', 'sandbox'],
    ['snapshots'],
    ['turn-stream', 'turn-stream'],
    ['interactions', 'interactions'],
    ['host'],
  ]) {
    const peer = original && loadTime(`import('@tangle-network/agent-app/${original}')`, { cwd: peers })
    for (const how of ['require', 'import'])
      bench.figure({
        name: `${how} turnkeep/${entry}`,
        value: loadTime(`${how}('turnkeep/${entry}')`),
        unit: 'ms',
        peer,
      })
  }

  if (!existsSync(WASM_PATH)) return bench.skip('the WebAssembly build: run `npm run build:wasm`')
  const value = loadTime("require('turnkeep')", { env: { TURNKEEP_WASM: '1' } })
  bench.figure({ name: 'require turnkeep, all of it, as WebAssembly', value, unit: 'ms', target: { atMost: 20 } })
}
