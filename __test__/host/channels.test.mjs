import { describeChannel } from '../turn-stream/channel-suite.mjs'
import { DATABASES, openHost } from './databases.mjs'
import { serveViewers, watch } from './viewers.mjs'

for (const { name, skip, create } of DATABASES) {
  async function open(test, options) {
    const host = await openHost(test, { ...create(), ...options })
    const { port } = (await serveViewers(test, host)).address()
    return { namespace: host.namespace, watch: (target, sync) => watch(port, host.namespace, target, sync) }
  }
  describeChannel(name, open, { skip })
}
