import type { EmbeddedStore } from '../../binding.js'
import { awaitCore, callCore } from '../error.js'
import { Pacer } from '../pacer.js'
import { copyArray, expectOptional, expectType } from './checks.js'
import type { CollectGarbageOptions, CollectGarbageResult } from './types.js'

const PAGE_KEYS = 2048

function blobKeyOf(entry: { kind?: string; blobKey?: string }): string {
  if (entry?.kind === 'dir') return ''
  expectType(entry?.blobKey, 'string', 'The blobKey of each file and artifact in keep')
  return entry.blobKey!
}

/** A `keep` that is not as declared is refused, since to skip a part of it would lose that part's blobs. */
export async function collectGarbage(
  core: EmbeddedStore,
  options: CollectGarbageOptions,
): Promise<CollectGarbageResult> {
  expectType(options, 'object', 'options')
  const { keep, graceMs, dryRun = false } = options
  expectOptional(graceMs, 'number', 'graceMs')
  expectType(dryRun, 'boolean', 'dryRun')
  const collection = callCore(() => core.planCollection(graceMs))
  const pacer = new Pacer()
  let keepsAllArtifacts = false
  for (const snapshot of copyArray(keep, 'keep')) {
    const { files, artifacts } = snapshot ?? {}
    keepsAllArtifacts ||= artifacts == null
    for (const entries of [copyArray(files, 'keep[].files'), copyArray(artifacts ?? [], 'keep[].artifacts')]) {
      for (let start = 0; start < entries.length; start += PAGE_KEYS) {
        collection.keep(Array.from<object, string>(entries.slice(start, start + PAGE_KEYS), blobKeyOf).join('\0'))
        if (pacer.isDue) await pacer.rest()
      }
    }
  }
  return { ...(await awaitCore(() => collection.run(keepsAllArtifacts, dryRun))) }
}
