import type { InteractionAnswerFlow } from '../binding.js'
import { decodeBody, readBoundedBytes, throughJson } from '../bounded-body.js'
import { native } from '../native.js'
import { validateInteractionAnswerBody } from './answers.js'
import { collate, limits } from './core.js'
import { exchange, readReply, replyBytes } from './exchange.js'
import type { InteractionRequestWire } from './request-types.js'
import type {
  BeforeInteractionAnswerArgs,
  DurableInteractionRouteArgs,
  InteractionAnswerRouteOptions,
  InteractionRouteLogger,
} from './route-types.js'
import type { SidecarInteractionsResult } from './sidecar-types.js'
import { respondToSessionInteraction } from './sidecar.js'
import { type HookStep, jsonResponse, type Positions, type Step, writeLog } from './steps.js'

type Connected = Pick<BeforeInteractionAnswerArgs, 'request' | 'body' | 'answer' | 'connection'>

/** Carries out the steps of one answer, and holds the objects that the product's hooks see. It decides nothing. */
export class AnswerDriver {
  readonly #flow: InteractionAnswerFlow = new native.InteractionAnswerFlow()
  readonly #options: InteractionAnswerRouteOptions
  readonly #logger: InteractionRouteLogger

  // Each is set by a step that the core puts before any step that reads it.
  #connected!: Connected
  #attemptKey!: string
  #payload!: Pick<Connected['answer'], 'outcome' | 'data'>
  #lastList: Uint8Array | undefined
  #hookArgs: BeforeInteractionAnswerArgs | undefined
  #durableArgs!: DurableInteractionRouteArgs
  #prepared: unknown
  #duplicateIds!: string[]
  #thrown: unknown

  constructor(options: InteractionAnswerRouteOptions, logger: InteractionRouteLogger) {
    this.#options = options
    this.#logger = logger
  }

  async run(request: Request): Promise<Response> {
    // A body that breaks off is refused like an empty one.
    const body = await readBoundedBytes(request, limits().answerBytes, throughJson).catch(() => new Uint8Array())
    try {
      const { beforeAnswer, durable } = this.#options
      let next: string | Response = this.#flow.start(body, Boolean(beforeAnswer), Boolean(durable))
      while (typeof next === 'string') {
        const step = JSON.parse(next) as Step
        writeLog(this.#logger, step.log, step.log?.detail === 'ask' ? this.#whichAsk() : this.#thrown)
        next = await this.#perform(step, request, body)
      }
      return next
    } finally {
      this.#flow.close()
    }
  }

  /** Gives the next step, or the response. */
  #perform(step: Step, request: Request, body: Uint8Array | undefined): Response | Promise<string | Response> {
    switch (step.action) {
      case 'reply':
        return jsonResponse(step.body, step.status)
      case 'connect':
        this.#attemptKey = step.attemptKey
        return this.#connect(request, JSON.parse(decodeBody(body!)) as Connected['body'])
      case 'list':
        return this.#list()
      case 'respond':
        return this.#respond(this.#connected.answer.id)
      case 'respondToDuplicate':
        return this.#respond(step.id)
      default:
        return this.#runHook(step)
    }
  }

  async #connect(request: Request, body: Connected['body']): Promise<string | Response> {
    const answer = validateInteractionAnswerBody(body) as Connected['answer']
    const resolution = await this.#options.resolveConnection({ request, intent: 'answer', body })
    if (!resolution.ok) {
      return 'response' in resolution ? resolution.response : this.#flow.unavailable(resolution.unavailable)
    }
    this.#connected = { request, body, answer, connection: resolution.connection }
    this.#payload = { outcome: answer.outcome, data: answer.data }
    return this.#flow.done()
  }

  async #list(): Promise<string> {
    const reply = await exchange('list', this.#connected.connection)
    if (!('response' in reply)) return this.#report(reply)
    this.#lastList = await replyBytes(reply.response)
    return this.#flow.listed(this.#lastList, collate)
  }

  async #respond(id: string): Promise<string> {
    return this.#report(await respondToSessionInteraction(this.#connected.connection, { id, ...this.#payload }))
  }

  #report(result: SidecarInteractionsResult<unknown>): string {
    if (result.succeeded) return this.#flow.done()
    const { code, message, status } = result.error
    return this.#flow.failed(code, message, status)
  }

  async #runHook(step: HookStep): Promise<string> {
    let isSettled: boolean
    try {
      const result = await this.#callHook(step)
      if (step.action === 'prepare') this.#prepared = result
      isSettled = step.action === 'reconcile' && Boolean((result as { settled?: unknown } | undefined)?.settled)
    } catch (error) {
      this.#thrown = error
      return this.#flow.threw()
    }
    return isSettled ? this.#flow.settled() : this.#flow.done()
  }

  #callHook(step: HookStep): unknown {
    const durable = this.#options.durable!
    const prepared = this.#prepared
    switch (step.action) {
      case 'beforeAnswer':
        return this.#options.beforeAnswer!(this.#argsFor(step))
      case 'prepare':
        this.#durableArgs = { ...this.#argsFor(step), attemptKey: this.#attemptKey }
        return durable.prepare(this.#durableArgs)
      case 'reconcile':
        return durable.reconcile({ ...this.#durableArgs, prepared })
      case 'fail':
        return durable.fail?.({ ...this.#durableArgs, prepared, error: step.error })
      case 'acknowledge':
        this.#duplicateIds = step.duplicateIds
        return durable.acknowledge({ ...this.#durableArgs, prepared, duplicateIds: this.#duplicateIds })
      case 'finalize':
        return durable.finalize({ ...this.#durableArgs, prepared, duplicateIds: this.#duplicateIds })
    }
  }

  /** A list becomes JavaScript objects only here, when a hook is about to see it. */
  #argsFor({ answered, duplicates }: Positions): BeforeInteractionAnswerArgs {
    if (this.#hookArgs) return this.#hookArgs
    const outstanding = (readReply('list', decodeBody(this.#lastList!)) as { value: InteractionRequestWire[] }).value
    return (this.#hookArgs = {
      ...this.#connected,
      outstanding,
      ...(answered !== undefined && { answeredRequest: outstanding[answered] }),
      duplicateRequests: duplicates.map((position) => outstanding[position]),
    })
  }

  #whichAsk(): { sessionId: string; interactionId: string } {
    return { sessionId: this.#connected.connection.sessionId, interactionId: this.#connected.answer.id }
  }
}
