export * from "./block-calls.ts";
export * from "./block-reasoning.ts";
export * from "./block-results.ts";
export {
  ensureAssistantReasoningContent,
  injectDanglingToolCallPlaceholders,
  type PlaceholderToolMessage,
  repairOpenAiChatConversation,
  sanitizeOpenAiChatMessages,
  stripForcedStopAssistantToolMetadata,
} from "./chat.ts";
export type { RepairOptions } from "./options.ts";
export { type PlaceholderFunctionCallOutput, repairOpenAiResponsesItems } from "./responses.ts";
