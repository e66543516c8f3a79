import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { snapshotAndRollBack } from './snapshots.mjs'
import { takeOneTurn } from './turn.mjs'

/** Only reads `directory`. All that the tour writes goes in a temporary one. */
export async function runTour(directory) {
  const scratch = await mkdtemp(join(tmpdir(), 'turnkeep-tour-'))
  try {
    console.log(`\nSnapshots of ${directory}`)
    await snapshotAndRollBack(directory, scratch)
    console.log('\nOne turn, on SQLite')
    await takeOneTurn(scratch)
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}
