// Writes measured suites into docs/benchmarks.md, each between its two markers, and draws the chart from that page.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { root, write } from '../scripts/project.mjs'
import { drawChart } from './chart.mjs'

const PAGE = 'docs/benchmarks.md'
const row = (cells) => `| ${cells.join(' | ')} |`
const times = (ratio) => (ratio ? `${Number(ratio.toPrecision(ratio < 1 ? 2 : 3))}x` : '')

function table({ native, wasm: inWasm = [] }) {
  const wasm = inWasm.some((result) => !result.skipped) ? inWasm : undefined
  const columns = ['work', 'turnkeep', 'beside', 'ratio', 'target', ...(wasm ? ['WebAssembly'] : [])]
  const missed = (result) => (result.met === false ? ' (**missed**)' : '')
  const rows = native
    .filter((result) => !result.skipped)
    .map((result) => {
      const { name, ours, peerName, peer, ratio, target = '' } = result
      const cells = [name, ours, peer ? `${peerName}: ${peer}` : '', times(ratio), target + missed(result)]
      const twin = wasm?.find((other) => other.name === name)
      return row(wasm ? [...cells, twin ? twin.ours + missed(twin) : ''] : cells)
    })
  const leftOut = native.filter((result) => result.skipped).map((result) => `\nLeft out: ${result.skipped}`)
  return [row(columns), row(columns.map(() => '---')), ...rows, ...leftOut].join('\n')
}

/** The rows whose target is a multiple of the peer's speed, above 1. Read back, as a run may cover only some suites. */
function headlineRows(page) {
  const rows = page.matchAll(/^\| (.+?) \| [^|]+ \| ([^|]+): [^|]+ \| ([\d.]+)x \| ([\d.]+)x[^|]* \|$/gm)
  return [...rows]
    .map(([, name, peerName, ratio, target]) => ({ name, peerName, ratio: Number(ratio), target: Number(target) }))
    .filter(({ target }) => target > 1)
}

export function writeReport(measured) {
  let page = readFileSync(join(root, PAGE), 'utf8')
  for (const [suite, results] of Object.entries(measured)) {
    const section = new RegExp(`(<!-- ${suite} -->\n)[^]*?(<!-- end -->)`)
    if (!section.test(page)) throw new Error(`${PAGE} has no <!-- ${suite} --> marker`)
    page = page.replace(section, (_, start, end) => `${start}${table(results)}\n${end}`)
  }
  write(PAGE, page)
  write('docs/benchmarks.svg', drawChart(headlineRows(page)))
}
