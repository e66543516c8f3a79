// Plain JavaScript, because the build scripts name their output with it before anything is compiled.
import { existsSync, readFileSync } from 'node:fs'

// The libraries that this very process has mapped: a glibc system may have musl installed too.
const MAPS = '/proc/self/maps'
const runsOnMusl = () => existsSync(MAPS) && readFileSync(MAPS, 'latin1').includes('/ld-musl-')

/** This machine's name among the platform packages, such as `linux-x64-gnu`. */
export function thisPlatform() {
  const { platform, arch } = process
  if (platform === 'linux') return `linux-${arch}-${runsOnMusl() ? 'musl' : 'gnu'}`
  return platform === 'win32' ? `win32-${arch}-msvc` : `${platform}-${arch}`
}
