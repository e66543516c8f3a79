export * from './answers.js'
export * from './cards.js'
export * from './events.js'
export * from './parts.js'
export type {
  ChatFreeTextField,
  ChatInteractionField,
  ChatSelectField,
  InteractionData,
  InteractionOutcome,
  InteractionRequest,
  InteractionRequestWire,
} from './request-types.js'
export type * from './route-types.js'
export * from './route.js'
export type * from './sidecar-types.js'
export * from './sidecar.js'
