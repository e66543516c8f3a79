// node bench/run.mjs [SUITE...] [--only PATTERN]
// A suite is a file in suites/ that exports a `title` and a default function of the harness.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'

import { createBench } from './harness.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string', default: '' }, 'in-process': { type: 'boolean' } },
})

function describe({ skipped, name, ours, peerName, peer, ratio, target, met }) {
  if (skipped) return `  left out: ${skipped}`
  const beside = peer ? `, ${peerName} ${peer}${ratio ? `, ${ratio.toPrecision(3)}x` : ''}` : ''
  return `  ${name}: ${ours}${beside}${target ? ` (target ${target}: ${met ? 'met' : 'MISSED'})` : ''}`
}

async function runHere(name) {
  const suite = await import(`./suites/${name}.mjs`)
  console.log(`\n${suite.title}`)
  const onResult = (result) => {
    console.log(describe(result))
    process.send?.({ suite: suite.title, ...result })
  }
  await suite.default(createBench({ only: new RegExp(values.only, 'i'), onResult }))
}

/** A process for each suite, so that none inherits another's heap or optimised code. */
async function runApart(name) {
  const results = []
  const args = [name, '--in-process', '--only', values.only]
  const child = fork(fileURLToPath(import.meta.url), args, { execArgv: ['--expose-gc'] })
  child.on('message', (result) => results.push(result))
  const [code] = await once(child, 'close')
  if (code !== 0) process.exitCode = 1
  return results
}

const suites = readdirSync(new URL('suites', import.meta.url))
  .filter((file) => file.endsWith('.mjs'))
  .map((file) => file.slice(0, -'.mjs'.length))
  .filter((name) => positionals.length === 0 || positionals.includes(name))
for (const name of suites) await (values['in-process'] ? runHere(name) : runApart(name))
