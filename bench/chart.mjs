const LABELS = 600
const BARS = 340
const ROW = 22
const TOP = 56

const escape = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)

/** A bar for each ratio, on a log scale, with a tick at its target. */
export function drawChart(rows) {
  const decades = Math.ceil(Math.log10(Math.max(10, ...rows.map((row) => row.ratio))))
  const x = (ratio) => Math.round(LABELS + (Math.log10(ratio) / decades) * BARS)
  const [width, height] = [LABELS + BARS + 60, TOP + rows.length * ROW + 12]

  const grid = Array.from({ length: decades + 1 }, (_, decade) => 10 ** decade).flatMap((ratio) => [
    `<path d="M${x(ratio)} ${TOP - 4}V${height - 12}" stroke="#d0d7de"/>`,
    `<text x="${x(ratio)}" y="${TOP - 10}" text-anchor="middle">${ratio}x</text>`,
  ])
  const bars = rows.flatMap(({ name, peerName, ratio, target }, index) => {
    const y = TOP + index * ROW
    const [left, right] = [x(Math.min(ratio, 1)), x(Math.max(ratio, 1))]
    return [
      `<text x="${LABELS - 10}" y="${y + 14}" text-anchor="end">${escape(`${name} (${peerName})`)}</text>`,
      `<rect x="${left}" y="${y + 3}" width="${right - left}" height="14" fill="${ratio < target ? '#d1722b' : '#2f81f7'}"/>`,
      `<path d="M${x(target)} ${y + 1}v18" stroke="#1f2328" stroke-width="2"/>`,
      `<text x="${Math.max(right, x(target)) + 6}" y="${y + 14}">${ratio}x</text>`,
    ]
  })
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    `<text x="12" y="24" font-size="15" font-weight="bold">Times faster than the peer in brackets. A tick marks the target; orange misses it.</text>`,
    ...grid,
    ...bars,
    '</svg>\n',
  ].join('\n')
}
