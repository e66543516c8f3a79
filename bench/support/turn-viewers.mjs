// Viewers in a process of their own. Each event carries the time of its broadcast, on the machine's monotonic clock.
import { once } from 'node:events'

import { WebSocket } from 'ws'

const [url, count] = [process.argv[2], Number(process.argv[3])]
let latencies = []

function onFrame(frame) {
  const { sentAt } = JSON.parse(frame).data
  if (latencies.push(Number(process.hrtime.bigint()) / 1e6 - sentAt) < count) return
  process.send(latencies)
  latencies = []
}

process.on('disconnect', () => process.exit())
for (let opened = 0; opened < count; opened++) {
  const socket = new WebSocket(url).on('message', onFrame)
  await once(socket, 'open')
  socket.send('{"type":"sync"}')
}
