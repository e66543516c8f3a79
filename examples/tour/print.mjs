const { stdout } = process

/** Runs a step, and prints its time beside what `describe` says of its result. */
export async function step(name, work, describe) {
  const start = performance.now()
  const result = await work()
  const time = `${(performance.now() - start).toFixed(1)} ms`
  if (stdout.isTTY) stdout.write('\r\x1b[K')
  console.log(`  ${name.padEnd(10)}${time.padStart(10)}  ${describe(result)}`)
  return result
}

/** For `onProgress`: a bar, on a terminal only. */
export function drawProgress({ phase, files, totalFiles }) {
  if (!stdout.isTTY) return
  const bar = '█'.repeat(Math.round((30 * files) / (totalFiles || 1))).padEnd(30, '░')
  stdout.write(`\r\x1b[K  ${phase.padEnd(10)}${bar} ${files}/${totalFiles}`)
}

export const count = (items, noun) => `${items.length.toLocaleString('en-US')} ${noun}${items.length === 1 ? '' : 's'}`
