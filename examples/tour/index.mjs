// npm start [-- DIR]
import { resolve } from 'node:path'

import { runTour } from './steps.mjs'

try {
  await runTour(resolve(process.env.INIT_CWD ?? '.', process.argv[2] ?? process.cwd()))
} catch (error) {
  console.error(`\n${error.message}`)
  process.exitCode = 1
}
