import { type PlaceholderToolMessage, repairChat } from "../repair/chat.ts";
import type { RepairOptions } from "../repair/options.ts";
import { idOf } from "../repair/pairing.ts";
import { type PlaceholderFunctionCallOutput, repairResponses } from "../repair/responses.ts";
import { createToolLoopState, type ToolLoopState } from "./state.ts";

const DETAILS = {
  "drop-orphan-tool-result": "Tool results dropped because no call was waiting for them",
  "strip-forced-stop-tool-metadata": "Unanswered tool calls removed after a forced stop",
  "inject-placeholder-tool-result": "Placeholders added for tool calls with no result",
  "drop-trailing-reasoning": "Reasoning items dropped because nothing followed them",
  "rewrite-openai-function-call-pair": "Function call ids shortened",
};

export interface ToolLoopRecoveryAction {
  kind: keyof typeof DETAILS;
  detail: string;
}

export interface ToolLoopRecoveryInput {
  maxRounds: number;
  round?: number;
  /** Only recorded. It is `options.stopReason` that decides whether the stop was forced. */
  lastStopReason?: string;
  options?: RepairOptions;
}

export interface ToolLoopRecovery<Message> {
  state: ToolLoopState<Message>;
  recoveryActions: ToolLoopRecoveryAction[];
}

/** Repairs a chat history and rebuilds the state from it. A call with a placeholder counts as completed. */
export function recoverToolLoopStateFromChatConversation<Message>(
  input: ToolLoopRecoveryInput & { replayMessages: readonly Message[] },
): ToolLoopRecovery<Message | PlaceholderToolMessage> {
  const repair = repairChat(input.replayMessages, input.options ?? {});
  const completed = repair.messages
    .filter((message) => message.role === "tool")
    .map((result) => idOf(result.tool_call_id));
  return {
    state: stateOf(input, repair.messages as Message[], completed),
    recoveryActions: [
      ...action("drop-orphan-tool-result", repair.droppedResults),
      ...action("strip-forced-stop-tool-metadata", repair.strippedCalls),
      ...action("inject-placeholder-tool-result", repair.placeholders),
    ],
  };
}

/** Repairs a list of Responses items and rebuilds the state from it. */
export function recoverToolLoopStateFromResponsesItems<Item>(
  input: ToolLoopRecoveryInput & { replayItems: readonly Item[] },
): ToolLoopRecovery<Item | PlaceholderFunctionCallOutput> {
  const repair = repairResponses(input.replayItems, input.options ?? {});
  return {
    state: stateOf(input, repair.items as Item[], repair.answeredIds),
    recoveryActions: [
      ...action("drop-trailing-reasoning", repair.droppedReasoning),
      ...action("rewrite-openai-function-call-pair", repair.rewrittenCalls),
    ],
  };
}

function stateOf<Message>(
  { maxRounds, round, lastStopReason }: ToolLoopRecoveryInput,
  replayMessages: Message[],
  completedIds: string[],
): ToolLoopState<Message> {
  const completedToolCallIds = [...new Set(completedIds)];
  return createToolLoopState({ maxRounds, round, lastStopReason, replayMessages, completedToolCallIds });
}

function action(kind: ToolLoopRecoveryAction["kind"], count: number): ToolLoopRecoveryAction[] {
  return count > 0 ? [{ kind, detail: `${DETAILS[kind]}: ${count}.` }] : [];
}
