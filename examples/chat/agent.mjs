// A script where a model would be: it talks, asks one question, and writes a file.
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'

import { INTERACTION_EVENT, INTERACTION_RESOLVED_EVENT } from 'turnkeep/interactions'

import { secrets } from './workspace.mjs'

export async function runAgent({ prompt, send, ask, directory }) {
  async function say(sentence) {
    for (const word of sentence.split(' ')) {
      await send('text', { text: `${word} ` })
      await setTimeout(60)
    }
  }

  await say('I will write a deployment plan for that. Reload the page whenever you like: the turn carries on.')
  const { request, answer } = ask('Where should it go?', ['staging', 'production'])
  await send(INTERACTION_EVENT, { request })
  const target = (await answer).data?.choice?.[0] ?? 'nowhere'
  await send(INTERACTION_RESOLVED_EVENT, { id: request.id, status: 'answered', choice: target })

  await writeFile(join(directory, 'plan.txt'), `${prompt}\ntarget: ${target}\ntoken: ${secrets.DEPLOY_TOKEN}\n`)
  await say(`The plan for ${target} is in plan.txt.`)
}
