// Seeded input for differential and property tests. TURNKEEP_SEED picks another run.
export const SEED = Number(process.env.TURNKEEP_SEED ?? 1)

// prettier-ignore
export const AWKWARD_STRINGS = [
  '', ' ', 'a', 'b', ' a ', 'a:b', ':', '0', '10', '\0', 'a\0b', '\n', '\t\r\n', '\u0085', '\u00a0', '\ufeff', '\u2028',
  'é', 'e\u0301', 'İ', 'ſ', '漢字', '😀', '\ud83d', '\ude00', '\ud83e', '\ufffd', '"', '\\', '/', '.', '..', '%2F',
  '__proto__', 'constructor', 'toString', 'null', 'undefined', 'x'.repeat(126), 'x'.repeat(127), 'x'.repeat(128) + 'y',
  'é'.repeat(700),
]

// prettier-ignore
export const AWKWARD_NUMBERS = [
  0, -0, 1, -1, 2, 1.5, -0.5, 1e-7, 1e21, 2 ** 31, 2 ** 32, 2 ** 53, Number.MAX_VALUE, NaN, Infinity, -Infinity,
]

export function createRandom(seed = SEED) {
  let state = seed
  // Mulberry32.
  const fraction = () => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
  const below = (bound) => Math.floor(fraction() * bound)
  const pick = (choices) => choices[below(choices.length)]
  return {
    below,
    pick,
    chance: (probability) => fraction() < probability,
    string: () => pick(AWKWARD_STRINGS),
    number: () => pick(AWKWARD_NUMBERS),
    bytes: (length) => Uint8Array.from({ length }, () => below(256)),
    list: (maxLength, item) => Array.from({ length: below(maxLength + 1) }, (_, index) => item(index)),
  }
}
