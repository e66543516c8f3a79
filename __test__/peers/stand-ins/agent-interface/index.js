// The original imports these names from a package that is not public. Nothing that we compare with calls them.
export let InteractionRequestSchema, agentProfileMcpServerSchema, defineAgentProfilePublicConfig
export let defineAgentProfileSecretRef, harnessProviders, harnessSupportsModel, mergeAgentProfiles, modelProvider
export let preferredHarnessForModel, snapHarnessToModel, snapModelToHarness
export const harnessTypeSchema = { options: [] }
