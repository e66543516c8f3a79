import { DIRECT, type DirectCall } from './channel.js'
import { callDirectly, type TurnStreamDO } from './durable-object.js'
import type { TurnStreamStubLike } from './types.js'

/** A stub for a channel that runs in this process. */
export function createLocalStub(instance: () => TurnStreamDO): TurnStreamStubLike {
  const fetch = async (input: Request | string, init?: RequestInit): Promise<Response> =>
    instance().fetch(
      (input as Request).url !== undefined && init === undefined ? (input as Request) : new Request(input, init),
    )
  // On the function and not the stub, so that whoever wraps or replaces `fetch` sees every request.
  ;(fetch as { [DIRECT]?: DirectCall })[DIRECT] = (path, body) => callDirectly(instance(), path, body)
  return { fetch }
}
