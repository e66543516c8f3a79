// node bench/run.mjs [SUITE...] [--only PATTERN] [--write]
// A suite is a file in suites/ that exports a `title` and a default function of the harness. One whose name ends in
// `-surface` times every function, and runs on the WebAssembly build too if that is built.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'

import { WASM_PATH } from '../scripts/build-wasm.mjs'
import { install, root } from '../scripts/project.mjs'
import { createBench } from './harness.mjs'
import { writeReport } from './report.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string', default: '' }, write: { type: 'boolean' }, 'in-process': { type: 'boolean' } },
})

function describe({ skipped, name, ours, peerName, peer, ratio, target, met }) {
  if (skipped) return `  left out: ${skipped}`
  const beside = peer ? `, ${peerName} ${peer}${ratio ? `, ${ratio.toPrecision(3)}x` : ''}` : ''
  return `  ${name}: ${ours}${beside}${target ? ` (target ${target}: ${met ? 'met' : 'MISSED'})` : ''}`
}

async function runHere(name) {
  const suite = await import(`./suites/${name}.mjs`)
  console.log(`\n${suite.title}${process.env.TURNKEEP_WASM ? ' (WebAssembly)' : ''}`)
  const onResult = (result) => {
    console.log(describe(result))
    process.send?.({ title: suite.title, ...result })
  }
  await suite.default(createBench({ only: new RegExp(values.only, 'i'), onResult }))
}

/** A process for each suite, so that none inherits another's heap or optimised code. */
async function runApart(name, env) {
  const results = []
  const child = fork(fileURLToPath(import.meta.url), [name, '--in-process', '--only', values.only], {
    execArgv: ['--expose-gc'],
    env: { ...process.env, NODE_PATH: join(root, '__test__/peers/node_modules'), ...env },
  })
  child.on('message', (result) => results.push(result))
  const [code] = await once(child, 'close')
  if (code !== 0) process.exitCode = 1
  return results
}

const suites = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.mjs$/, ''))
const unknown = positionals.find((name) => !suites.includes(name))
if (unknown) throw new Error(`No suite is called ${unknown}. Choose from: ${suites.join(', ')}`)
if (values.write && values.only) throw new Error('--write records whole suites: leave out --only')

install('__test__/peers')
const measured = {}
for (const name of positionals.length > 0 ? positionals : suites) {
  if (values['in-process']) {
    await runHere(name)
    continue
  }
  measured[name] = { native: await runApart(name) }
  if (name.endsWith('-surface') && existsSync(WASM_PATH) && !process.env.TURNKEEP_WASM && !values.only)
    measured[name].wasm = await runApart(name, { TURNKEEP_WASM: '1' })
}
if (values.write && !process.exitCode) writeReport(measured)
