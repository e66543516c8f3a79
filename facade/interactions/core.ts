import type { InteractionLimits } from '../binding.js'
import { native } from '../native.js'

let knownLimits: InteractionLimits | undefined

/** The sizes and the time at which reading stops. */
export function limits(): InteractionLimits {
  return (knownLimits ??= native.interactionLimits())
}

const MAX_REMEMBERED_WORDS = 4096
const MAX_WORD_LENGTH = 64

/**
 * Keeps the core's verdict on each word that it was asked about. Kinds, statuses and field names repeat without end,
 * and a helper that walks a transcript would otherwise cross into Rust for every item.
 */
export function remembered<Word, Verdict>(ask: (word: Word) => Verdict): (word: Word) => Verdict {
  const verdicts = new Map<Word, Verdict>()
  return (word) => {
    const known = verdicts.get(word)
    if (known !== undefined) return known
    const verdict = ask(word)
    if (word === undefined || (typeof word === 'string' && word.length <= MAX_WORD_LENGTH)) {
      if (verdicts.size === MAX_REMEMBERED_WORDS) verdicts.clear()
      verdicts.set(word, verdict)
    }
    return verdict
  }
}

/** Lends the core this runtime's collation: the positions of the keys in a JSON array, once sorted. */
export function collate(json: string): number[] {
  const keys = JSON.parse(json) as string[]
  return [...keys.keys()].sort((left, right) => keys[left].localeCompare(keys[right]))
}
