// A run's result as a chat completion, whole or in chunks.
import { randomUUID } from "node:crypto";
import type { RunEvent } from "../../../core/events.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { RunResult, StopReason } from "../../../core/run.ts";
import { promptTokens, totalTokens, type Usage } from "../../../core/usage.ts";
import { HttpError, NO_RETRY } from "../../errors.ts";
import { type EventStream, frame } from "../../sse.ts";
import type { TextGate } from "../../text-gate.ts";

export interface Answer {
  text: string;
  toolCalls: JsonObject[];
  finish: "stop" | "length" | "tool_calls";
  usage: Usage;
}

/** A provider's refusal of our key is not the client's 401, so whatever is not listed is a 502. */
const FAILURES: Partial<Record<StopReason, [status: number, code?: string]>> = {
  rate_limit: [429, "rate_limit_exceeded"],
  queue_full: [429],
  context_overflow: [400, "context_length_exceeded"],
  content_policy: [400, "content_policy_violation"],
  bad_request: [400],
  bad_history: [400],
  unsupported_parameter: [400],
  budget: [400],
  hook_block: [403],
  approval: [409, "approval_needed"],
  internal_error: [500],
  overloaded: [503],
  store_error: [503],
  shutdown: [503],
  timeout: [504],
  idle_timeout: [504],
};

/** Throws for a run that gave no answer. */
export function answerOf(result: RunResult, hasSession: boolean): Answer {
  const { status, reason, pending = [], output, usage } = result;
  const text = output === undefined ? result.text : JSON.stringify(output);
  if (status === "completed") return { text, toolCalls: [], finish: "stop", usage };
  if (reason === "output_limit") return { text, toolCalls: [], finish: "length", usage };
  if (reason === "external_tool") {
    const toolCalls = pending.map(({ callId: id, tool: name, args }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    return { text, toolCalls, finish: "tool_calls", usage };
  }
  const [httpStatus, code = reason ?? status] = (reason && FAILURES[reason]) ?? [502];
  const message = reason === "approval" ? approvalAdvice(result, hasSession) : result.message;
  throw new HttpError(httpStatus, code, message ?? `The run was ${status}.`, NO_RETRY);
}

function approvalAdvice({ runId, pending = [] }: RunResult, hasSession: boolean): string {
  const cure = hasSession
    ? `Decide in the console, or with POST /v1/runs/${runId}/approvals.`
    : 'Send X-Session-Id, so that the run can wait for a decision, or set tools.approval to "allow" in the config.';
  return `The agent needs approval to call ${pending.map((call) => call.tool).join(", ")}. ${cure}`;
}

function usageOf(usage: Usage): JsonObject {
  return {
    prompt_tokens: promptTokens(usage),
    completion_tokens: usage.output,
    total_tokens: totalTokens(usage),
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
  };
}

function headOf(object: string, model: string): JsonObject {
  return { id: `chatcmpl-${randomUUID()}`, object, created: Math.floor(Date.now() / 1000), model };
}

export function completionOf(model: string, { text, toolCalls, finish, usage }: Answer): JsonObject {
  const calls = toolCalls.length > 0 && { tool_calls: toolCalls, content: text || null };
  const message = { role: "assistant", content: text, refusal: null, ...calls };
  const choice = { index: 0, message, logprobs: null, finish_reason: finish };
  return { ...headOf("chat.completion", model), choices: [choice], usage: usageOf(usage) };
}

export class ChunkWriter {
  readonly #stream: EventStream;
  readonly #gate: TextGate;
  readonly #head: JsonObject;
  #begun = false;
  #hasSpoken = false;

  constructor(stream: EventStream, gate: TextGate, model: string) {
    this.#stream = stream;
    this.#gate = gate;
    this.#head = headOf("chat.completion.chunk", model);
  }

  hear(event: RunEvent): void {
    const released = this.#gate.pass(event);
    if (this.#gate.broken) return;
    for (const { kind, text, opensReply } of released) {
      if (kind === "text") this.#say(opensReply && this.#hasSpoken ? `\n\n${text}` : text);
      else this.#chunk({ reasoning_content: text });
    }
  }

  finish({ text, toolCalls, finish, usage }: Answer, includeUsage: boolean): void {
    // An answer from a hook, or a checked output, had no deltas.
    if (text && !this.#hasSpoken) this.#say(text);
    for (const [index, call] of toolCalls.entries()) this.#chunk({ tool_calls: [{ index, ...call }] });
    this.#chunk({}, finish);
    if (includeUsage) this.#stream.write(frame({ ...this.#head, choices: [], usage: usageOf(usage) }));
  }

  #say(text: string): void {
    this.#chunk({ content: text });
    this.#hasSpoken = true;
  }

  #chunk(delta: JsonObject, finish: string | null = null): void {
    if (!this.#begun) {
      this.#begun = true;
      this.#chunk({ role: "assistant", content: "" });
    }
    this.#stream.write(frame({ ...this.#head, choices: [{ index: 0, delta, logprobs: null, finish_reason: finish }] }));
  }
}
