import type { AssistantMessage, ImagePart, Message } from "../core/messages.ts";
import type { RunResult, Trigger } from "../core/run.ts";
import type { Usage } from "../core/usage.ts";

export interface HookContext {
  sessionId: string;
  runId: string;
  trigger: Trigger;
  /** The run's own `context`. */
  context: unknown;
  signal: AbortSignal;
}

export interface ApprovalRequirement {
  title?: string;
  description?: string;
  severity?: "info" | "warning" | "critical";
  timeoutMs?: number;
  /** What an expired request counts as. The default is `deny`. */
  timeoutBehavior?: "allow" | "deny";
}

interface ToolCallPayload {
  toolName: string;
  params: unknown;
  toolCallId: string;
}

/** Each hook's payload, and what its handlers may return. */
export interface HookMap {
  before_agent_reply: {
    payload: { cleanedBody: string };
    result: { handled: boolean; reply?: string; reason?: string };
  };
  before_agent_run: {
    payload: { prompt: string; messages: readonly Message[]; systemPrompt?: string };
    /** Only `message` is stored or shown. */
    result: { outcome: "pass" } | { outcome: "block"; reason?: string; message?: string };
  };
  before_model_resolve: {
    payload: { prompt: string; attachments: readonly ImagePart[] };
    result: { providerOverride?: string; modelOverride?: string };
  };
  before_prompt_build: {
    payload: { prompt: string; messages: readonly Message[] };
    result: {
      systemPrompt?: string;
      prependContext?: string;
      appendContext?: string;
      prependSystemContext?: string;
      appendSystemContext?: string;
    };
  };
  llm_input: {
    payload: {
      provider: string;
      model: string;
      systemPrompt?: string;
      prompt: string;
      historyMessages: readonly Message[];
      imagesCount: number;
      tools: readonly { name: string; description: string }[];
    };
    result: never;
  };
  llm_output: {
    payload: {
      provider: string;
      model: string;
      assistantTexts: string[];
      lastAssistant: AssistantMessage;
      usage: Usage;
    };
    result: never;
  };
  before_tool_call: {
    payload: ToolCallPayload;
    result: {
      params?: unknown;
      block?: boolean;
      blockReason?: string;
      requireApproval?: ApprovalRequirement | boolean;
    };
  };
  after_tool_call: {
    payload: ToolCallPayload & { result?: string; error?: string; durationMs: number };
    result: never;
  };
  before_compaction: { payload: { messageCount: number; tokenCount: number }; result: never };
  after_compaction: { payload: { messageCount: number; tokenCount: number; compactedCount: number }; result: never };
  before_agent_finalize: {
    payload: { lastAssistantMessage: string; messages: readonly Message[]; stopHookActive: boolean };
    result:
      | {
          action: "revise";
          reason: string;
          retry?: { instruction?: string; idempotencyKey?: string; maxAttempts?: number };
        }
      | { action: "finalize" };
  };
  agent_end: {
    payload: { messages: readonly Message[]; success: boolean; error?: string; durationMs: number; result: RunResult };
    result: never;
  };
}

export type HookName = keyof HookMap;
export type HookPayload<Name extends HookName> = HookMap[Name]["payload"];
export type HookResult<Name extends HookName> = HookMap[Name]["result"];

// biome-ignore lint/suspicious/noConfusingVoidType: a handler with no `return` must type-check
type Answer<Result> = [Result] extends [never] ? unknown : Result | undefined | void;

export type HookHandler<Name extends HookName> = (
  payload: HookPayload<Name>,
  context: HookContext,
) => Answer<HookResult<Name>> | Promise<Answer<HookResult<Name>>>;

/** Higher priorities run first; the default is 0. */
export type HookRegistration<Name extends HookName> =
  HookHandler<Name> | { handler: HookHandler<Name>; priority?: number; timeoutMs?: number };

export type Hooks = { [Name in HookName]?: HookRegistration<Name> | HookRegistration<Name>[] };
