// node scripts/test.mjs [FOLDER...]
// Runs the JavaScript tests against what is built in dist/: those named, or all that need only Node.
import { readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'

import { install, root, run } from './project.mjs'

/** These need the WebAssembly toolchain, a browser or other runtimes. `.ci/run` installs them. */
const ON_REQUEST = ['web', 'installs']

const tests = join(root, '__test__')
const named = process.argv.slice(2)
const folders = named.length > 0 ? named : readdirSync(tests).filter((name) => !['peers', ...ON_REQUEST].includes(name))
const files = folders.flatMap((folder) =>
  readdirSync(join(tests, folder))
    .filter((name) => name.endsWith('.test.mjs'))
    .map((name) => join('__test__', folder, name)),
)

install('__test__/peers')
if (folders.includes('installs')) install('__test__/installs/tools')
// turnkeep's optional peer, the AWS SDK, is installed with the other test packages.
const NODE_PATH = [join(tests, 'peers/node_modules'), process.env.NODE_PATH].filter(Boolean).join(delimiter)
run(process.execPath, ['--test', '--test-reporter=spec', '--test-concurrency=2', ...files], { env: { NODE_PATH } })

const leftOut = [
  !process.env.TURNKEEP_TEST_POSTGRES && 'PostgreSQL (set TURNKEEP_TEST_POSTGRES)',
  !process.env.TURNKEEP_TEST_S3 && 'S3 (set TURNKEEP_TEST_S3)',
  'WebAssembly, browsers and installs',
].filter(Boolean)
if (named.length === 0) console.log(`\nLeft out: ${leftOut.join('; ')}. .ci/run runs them all.`)
