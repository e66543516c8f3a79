import type { SnapshotEntries, SnapshotManifest } from '../binding.js'
import { native } from '../native.js'
import { callCore } from './error.js'
import { Pacer } from './pacer.js'
import { type CompiledPolicy, consult } from './policy.js'
import type { SandboxSnapshotEntry, SandboxSnapshotFileEntry } from './types.js'

const PAGE_ENTRIES = 1024
const NUMBERS_PER_ENTRY = 5

type Entries = ReadonlyArray<SandboxSnapshotEntry>
type Untrusted = { [Field in keyof SandboxSnapshotFileEntry]?: unknown }

const numberOrNaN = (value: unknown): number => (typeof value === 'number' ? value : NaN)

function addPage(manifest: SnapshotManifest, page: Entries, policy: CompiledPolicy | undefined): void {
  const numbers = new Float64Array(page.length * NUMBERS_PER_ENTRY)
  let text = ''
  let at = 0
  for (const entry of page) {
    const { path, kind, blobKey, size, mode, link }: Untrusted = entry ?? {}
    const key = typeof blobKey === 'string' ? blobKey : ''
    let tag = link === true ? native.EntryTag.Link : native.EntryTag.File
    if (kind !== 'file') tag = kind === 'dir' ? native.EntryTag.Dir : native.EntryTag.Unknown
    if (typeof path === 'string') text += path + key
    numbers[at++] = typeof path === 'string' ? path.length : -1
    numbers[at++] = key.length
    numbers[at++] = tag
    numbers[at++] = numberOrNaN(size)
    numbers[at++] = numberOrNaN(mode)
  }
  consult(policy, (ask) => manifest.addPage(text, numbers, ask))
}

/** Hands entries to the core, and pauses after each page. The manifest is freed if one is refused. */
function* sendPages(files: Entries, policy: CompiledPolicy | undefined): Generator<void, SnapshotManifest> {
  if (!Array.isArray(files)) throw new TypeError("A snapshot's files must be an array")
  const count = files.length
  const manifest = callCore(() => new native.SnapshotManifest(count, policy?.native))
  try {
    // Copied at once, so that what the caller does to the array during a pause changes nothing.
    const entries: Entries = files.slice()
    for (let start = 0; start < count; start += PAGE_ENTRIES) {
      addPage(manifest, entries.slice(start, start + PAGE_ENTRIES), policy)
      yield
    }
    callCore(() => manifest.checkNesting())
    return manifest
  } catch (error) {
    manifest.free()
    throw error
  }
}

/** Checks a caller's entries, and holds them natively. Call `free()` on the result unless the core takes it. */
export async function loadManifest(
  files: Entries,
  policy?: CompiledPolicy,
  pacer: Pacer = new Pacer(),
): Promise<SnapshotManifest> {
  for (const pages = sendPages(files, policy); ;) {
    const page = pages.next()
    if (page.done) return page.value
    if (pacer.isDue) await pacer.rest()
  }
}

/** Like {@link loadManifest}, with no policy and no pauses. */
export function loadManifestSync(files: Entries): SnapshotManifest {
  for (const pages = sendPages(files, undefined); ;) {
    const page = pages.next()
    if (page.done) return page.value
  }
}

/** Turns the core's manifest into plain objects, and frees it. */
export async function readEntries(
  entries: SnapshotEntries,
  pacer: Pacer = new Pacer(),
): Promise<SandboxSnapshotEntry[]> {
  const files: SandboxSnapshotEntry[] = []
  for (let page = entries.nextPage(PAGE_ENTRIES); page; page = entries.nextPage(PAGE_ENTRIES)) {
    const keys = page.keys.split('\0')
    const numbers: number[] = JSON.parse(page.numbers)
    let key = 0
    let at = 0
    for (const path of page.paths.split('\0')) {
      const tag = numbers[at++]
      if (tag === native.EntryTag.Dir) files.push({ path, kind: 'dir' })
      else if (tag === native.EntryTag.File)
        files.push({ path, kind: 'file', blobKey: keys[key++], size: numbers[at++] })
      else if (tag === native.EntryTag.Link)
        files.push({ path, kind: 'file', blobKey: keys[key++], size: numbers[at++], link: true })
      else files.push({ path, kind: 'file', blobKey: keys[key++], size: numbers[at++], mode: numbers[at++] })
    }
    if (pacer.isDue) await pacer.rest()
  }
  return files
}
