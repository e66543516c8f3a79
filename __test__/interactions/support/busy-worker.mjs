import { parentPort } from 'node:worker_threads'

import { questionInteractionContentSignature } from 'turnkeep/interactions'

// New keys each time, so that the thread is forever passing between Rust and the collator.
for (let round = 0; ; round++) {
  const fields = Array.from({ length: 200 }, (_, index) => ({ [`${round}.${index}`]: 1, name: 2 }))
  questionInteractionContentSignature({ kind: 'question', title: 'Which?', fields })
  if (round === 1) parentPort.postMessage('busy')
}
