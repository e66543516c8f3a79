// node snapshots-memory.mjs ours|peer MANIFEST BLOBS TARGET: restores from a file per blob, and prints the peak RSS in MB.
import { existsSync, readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { basename, join } from 'node:path'

import { diskHandle } from '../../__test__/snapshots/support/disk-handle.mjs'
import { importOriginalSnapshots } from '../inputs.mjs'

const [side, manifest, directory, target] = process.argv.slice(2)
const { restoreSandboxFiles } = await (side === 'ours' ? import('turnkeep/snapshots') : importOriginalSnapshots())

async function arrayBuffer(key) {
  const { buffer, byteOffset, length } = await readFile(join(directory, basename(key)))
  return buffer.byteLength === length ? buffer : buffer.slice(byteOffset, byteOffset + length)
}
const blobs = { get: async (key) => ({ arrayBuffer: () => arrayBuffer(key) }) }
await restoreSandboxFiles(diskHandle(target), { blobs }, JSON.parse(readFileSync(manifest, 'utf8')))

// On Linux `maxRSS` starts from the parent's size.
const ownPeak = existsSync('/proc/self/status') && /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))
console.log(((ownPeak ? ownPeak[1] : process.resourceUsage().maxRSS) * 1024) / 1e6)
