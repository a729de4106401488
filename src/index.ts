export { configJsonSchema } from "./config/config-shape.ts";
export type { Config, Settings } from "./config/types.ts";
export type { Clock } from "./core/clock.ts";
export { type ErrorCode, KeelsonError } from "./core/errors.ts";
export type * from "./core/events.ts";
export type { FileInput } from "./core/files.ts";
export type { Log } from "./core/log.ts";
export type {
  AssistantMessage,
  AttachedFile,
  Content,
  FilePart,
  ImagePart,
  Message,
  ReasoningPart,
  Source,
  TextPart,
  ToolCallPart,
  ToolResultMessage,
  UserMessage,
} from "./core/messages.ts";
export type { Permissions, Rules, SandboxSettings, Verdict } from "./core/permissions.ts";
export { Refusal, type RefusalKind } from "./core/refusal.ts";
export type * from "./core/run.ts";
export type * from "./core/spending.ts";
export type { Usage } from "./core/usage.ts";
export type { Approval, ApprovalDecision, Wait, WaitKind } from "./core/waits.ts";
export type * from "./hooks/types.ts";
export type { TenantSettings } from "./loop/tenant.ts";
export { fromAiSdkModel } from "./providers/ai-sdk/adapter.ts";
export type * from "./providers/ai-sdk/types.ts";
export type * from "./providers/types.ts";
export type { Agent, AgentDefinition, AgentMap } from "./runner/agent-types.ts";
export { defineAgent } from "./runner/agents.ts";
export { createRunner } from "./runner/create.ts";
export type { Runner, RunnerWith } from "./runner/runner.ts";
export type * from "./runner/stored-types.ts";
export { type AgentToolOptions, agentTool } from "./runner/tools/agent-tool.ts";
export type * from "./runner/types.ts";
export type { Entry, Header } from "./store/entries.ts";
export { fileStore } from "./store/file/index.ts";
export type * from "./store/ledger/types.ts";
export { memoryStore } from "./store/memory.ts";
export { type PostgresOptions, postgresStore } from "./store/postgres/lazy.ts";
export type * from "./store/types.ts";
export { fromAiSdkTools } from "./tools/ai-sdk.ts";
export type * from "./tools/builtins/environment/types.ts";
export { builtinTools } from "./tools/builtins/index.ts";
export type * from "./tools/builtins/types.ts";
export { defineTool } from "./tools/define.ts";
export { toolOutput } from "./tools/output.ts";
export type * from "./tools/types.ts";
