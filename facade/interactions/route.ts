import { native } from '../native.js'
import { AnswerDriver } from './answer-driver.js'
import { remembered } from './core.js'
import { exchange, replyBytes } from './exchange.js'
import type { InteractionAnswerRoute, InteractionAnswerRouteOptions, InteractionRouteLogger } from './route-types.js'
import type { SidecarInteractionsError } from './sidecar-types.js'
import { jsonResponse, reply, type ReplyStep } from './steps.js'

const refusalStep = remembered((code: string): ReplyStep => JSON.parse(native.interactionRefusalStep(code)!))

/**
 * The response for an answer that the sidecar did not take: 400 when it does not fit the ask, 410 when the ask is gone,
 * 501 when the agent takes no answers, and otherwise 503, which is logged.
 */
export function mapInteractionRespondFailure(
  error: SidecarInteractionsError,
  logger: InteractionRouteLogger = console,
): Response {
  return reply(refusalStep(native.interactionRefusalCode(error.code, error.status)), logger, error)
}

/** Creates the handlers that list a session's open asks and answer one. */
export function createInteractionAnswerRoute(options: InteractionAnswerRouteOptions): InteractionAnswerRoute {
  const logger = options.logger ?? console

  async function list(request: Request): Promise<Response> {
    const resolution = await options.resolveConnection({ request, intent: 'list' })
    if (!resolution.ok) {
      if ('response' in resolution) return resolution.response
      return reply(JSON.parse(native.interactionListUnavailable(resolution.unavailable)), logger)
    }
    const listed = await exchange<never>('list', resolution.connection)
    if (!('response' in listed)) {
      const { code, message, status } = (listed as { error: SidecarInteractionsError }).error
      return reply(JSON.parse(native.interactionListFailed(code, message, status)), logger)
    }
    const bytes = await replyBytes(listed.response)
    const body = native.interactionListBody(bytes)
    if (body === null) return reply(JSON.parse(native.interactionListUnreadable(bytes)!), logger)
    return jsonResponse(body, 200)
  }

  return { list, answer: (request) => new AnswerDriver(options, logger).run(request) }
}
