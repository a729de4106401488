// What `useChat` sends back in an assistant message: decisions, and the results of tools that ran in the client.
import { isObject } from "../../core/json.ts";
import type { ApprovalDecision } from "../../core/waits.ts";
import { badRequest } from "../errors.ts";
import { parseApprovalId } from "./chunks.ts";
import type { UiMessage } from "./request.ts";

export interface UiAnswers {
  runId: string;
  /** The last event that the client has had. */
  after: number;
  decisions: Record<string, ApprovalDecision>;
  results: Record<string, unknown>;
}

export function answersIn({ parts, metadata }: UiMessage): UiAnswers {
  const { runId, after, waits } = isObject(metadata) ? metadata : {};
  let from = typeof runId === "string" && typeof after === "number" ? { runId, after } : undefined;
  const external = new Set(Array.isArray(waits) ? waits.map((wait) => wait?.kind === "external" && wait.callId) : []);
  const decisions = new Map<string, ApprovalDecision>();
  const results = new Map<string, unknown>();
  for (const { state, approval, toolCallId = "", output, errorText } of parts) {
    if (state?.startsWith("output-") && external.has(toolCallId)) results.set(toolCallId, errorText ?? output);
    const asked = state === "approval-responded" && approval && parseApprovalId(approval.id);
    if (!asked) continue;
    const { id, approved = false, ...details } = approval;
    decisions.set(asked.callId, { approved, ...details });
    from = { runId: asked.runId, after: asked.after };
  }
  if (!from || decisions.size + results.size === 0) {
    throw badRequest("The last message is the assistant's, and holds no answer to an approval request or a tool call.");
  }
  return { ...from, decisions: Object.fromEntries(decisions), results: Object.fromEntries(results) };
}
