import type { DirectoryJob, EmbeddedStore } from '../../binding.js'
import { native } from '../../native.js'
import { whileHolding } from '../blob-store.js'
import { callCore } from '../error.js'
import { Pacer } from '../pacer.js'
import { type CompiledPolicy, compilePolicy } from '../policy.js'
import { compileSecrets } from '../secrets.js'
import { STREAMING, type StreamingBlobs } from '../streaming.js'
import { expectOptional, expectType } from './checks.js'
import { type Services, serve } from './requests.js'
import { STORE_DIRECTORY, openStores } from './store.js'
import type { DirectoryOptions } from './types.js'

/** What tells a capture from a restore. */
export interface Steps<Result> {
  /** The methods that a store must have for it. */
  needs: ReadonlyArray<'get' | 'head' | 'put'>
  start: (job: DirectoryJob) => void
  /** Hands the job the rest of its input while it runs. */
  feed?: (job: DirectoryJob, policy: CompiledPolicy) => Promise<void>
  complete?: (job: DirectoryJob, result: Result, pacer: Pacer) => Promise<void>
}

type Extras = { [STREAMING]?: StreamingBlobs; [STORE_DIRECTORY]?: string }

export async function runJob<Result>(dir: string, options: DirectoryOptions, steps: Steps<Result>): Promise<Result> {
  const { blobs, secrets = {}, cacheDir, signal, onProgress } = options
  expectType(dir, 'string', 'dir')
  expectType(blobs, 'object', 'blobs')
  for (const method of steps.needs) expectType(blobs[method], 'function', `blobs.${method}`)
  expectOptional(cacheDir, 'string', 'cacheDir')
  expectOptional(onProgress, 'function', 'onProgress')
  if (signal !== undefined && typeof signal?.addEventListener !== 'function')
    throw new TypeError('signal must be an AbortSignal')
  const policy = compilePolicy(options.policy)
  const { [STREAMING]: streaming, [STORE_DIRECTORY]: storeDir } = blobs as Extras
  const input = {
    dir,
    cacheDir,
    storeDir,
    policy: policy.native,
    hasRedact: !!policy.redact,
    canStream: !!streaming,
    wantsProgress: !!onProgress,
  }

  const run = async (store?: EmbeddedStore): Promise<Result> => {
    const redactor = await compileSecrets(secrets)
    let job: DirectoryJob | undefined
    try {
      job = callCore(() => new native.DirectoryJob(input, redactor, store))
      if (signal?.aborted) throw signal.reason
      steps.start(job)
      await serveUntilEnd(job, { blobs, streaming, policy, secrets, onProgress }, steps.feed, signal)
      return await readResult(job, steps)
    } finally {
      job?.free()
      redactor.free()
    }
  }
  return openStores.get(blobs)?.use(run) ?? whileHolding(blobs, run)
}

/** Serves the job's requests. After a failure it waits for the calls that are running; after an abort it does not. */
async function serveUntilEnd(
  job: DirectoryJob,
  caller: Omit<Services, 'hasStopped'>,
  feed: Steps<unknown>['feed'],
  signal: AbortSignal | undefined,
): Promise<void> {
  let failure: { error: unknown } | undefined
  const fail = (error: unknown): void => {
    failure ??= { error }
    job.stop()
  }
  let stopWaiting: () => void
  const aborted = new Promise<void>((resolve) => (stopWaiting = resolve))
  const abort = (): void => {
    fail(signal!.reason)
    stopWaiting()
  }
  const services = { ...caller, hasStopped: () => failure !== undefined }
  const running = new Set<Promise<unknown>>()
  const track = (work: Promise<void>): void => {
    const call: Promise<unknown> = work.catch(fail).then(() => running.delete(call))
    running.add(call)
  }
  const pacer = new Pacer()

  signal?.addEventListener('abort', abort)
  try {
    if (feed) track(feed(job, caller.policy))
    for (let posted = await job.requests(); posted; posted = await job.requests()) {
      for (const request of posted) {
        if (failure) break
        track(serve(job, request, services))
        if (pacer.isDue) await pacer.rest()
      }
    }
    await Promise.race([Promise.all(running), aborted])
  } finally {
    signal?.removeEventListener('abort', abort)
  }
  if (failure) throw failure.error
}

async function readResult<Result>(job: DirectoryJob, steps: Steps<Result>): Promise<Result> {
  const pacer = new Pacer()
  const result = JSON.parse(callCore(() => job.outline()))
  for (let page = job.nextPage(); page; page = job.nextPage()) {
    result[page.field].push(...JSON.parse(page.json))
    if (pacer.isDue) await pacer.rest()
  }
  await steps.complete?.(job, result, pacer)
  return result
}
