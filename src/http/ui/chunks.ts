// A run's events as the AI SDK's UI message stream, version 1.
import type { RunEvent } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import type { PendingCall, RunResult } from "../../core/run.ts";
import { type Released, TEXT_DISCARDED, type TextBuffer } from "../text-buffer.ts";
import type { UiPart } from "./request.ts";

/** The client hands it back with the decision, so it says which run to go on with, and from which event. */
function approvalIdOf(runId: string, eventId: number, callId: string): string {
  return `${runId}:${eventId}:${callId}`;
}

export function parseApprovalId(id: string): { runId: string; after: number; callId: string } | undefined {
  const [, runId, after, callId] = /^([\w.:-]+?):(\d{1,15}):(.+)$/s.exec(id) ?? [];
  return runId && callId ? { runId, after: Number(after), callId } : undefined;
}

export class UiTranslator {
  /** The last chunk has been made. */
  isOver = false;
  readonly #buffer: TextBuffer;
  readonly #shownCalls = new Set<string>();
  readonly #deniedCalls = new Set<string>();
  #chunks: JsonObject[] = [];
  #part: { kind: Released["kind"]; id: string } | undefined;
  #parts = 0;
  #inStep = false;
  #stepIsDue = false;
  #hasSpoken = false;

  /** `earlier` is what the client already has of the message that this stream adds to. */
  constructor(buffer: TextBuffer, earlier: readonly UiPart[] = []) {
    this.#buffer = buffer;
    for (const { toolCallId, approval } of earlier) {
      if (toolCallId) this.#shownCalls.add(toolCallId);
      if (toolCallId && approval?.approved === false) this.#deniedCalls.add(toolCallId);
    }
  }

  translate(event: RunEvent): JsonObject[] {
    if (this.isOver) return [];
    const released = this.#buffer.pass(event);
    if (this.#buffer.broken) this.#fail(TEXT_DISCARDED);
    else {
      for (const piece of released) this.#say(piece);
      this.#hear(event, event.seq);
    }
    return this.#chunks.splice(0);
  }

  #hear(event: RunEvent, eventId: number): void {
    switch (event.type) {
      case "attempt.start":
        this.#stepIsDue = true;
        return;
      case "attempt.end":
      case "attempt.discarded":
        this.#endPart();
        return;
      case "recovery": {
        const { type: _, seq: __, ...data } = event;
        this.#chunks.push({ type: "data-recovery", data, transient: true });
        return;
      }
      case "tool.start":
        this.#showCall(event);
        return;
      case "tool.end":
        this.#showCall({ ...event, args: {} });
        this.#chunks.push({ toolCallId: event.callId, ...this.#outputOf(event) });
        return;
      case "run.end":
        this.#end(event.result, eventId);
    }
  }

  #outputOf({ callId, isError, text }: Extract<RunEvent, { type: "tool.end" }>): JsonObject {
    if (this.#deniedCalls.has(callId)) return { type: "tool-output-denied" };
    return isError ? { type: "tool-output-error", errorText: text } : { type: "tool-output-available", output: text };
  }

  #end(result: RunResult, eventId: number): void {
    const { runId, status, message, text, reason, model, usage, pending = [], waits = [] } = result;
    // An answer from a hook had no deltas, and an old run's are gone.
    if (status === "completed" && text && !this.#hasSpoken) this.#say({ kind: "text", text });
    for (const call of pending) {
      this.#showCall(call);
      // The call of an external tool is the client's to answer, with `addToolOutput`.
      if (waits.some(({ callId, kind }) => callId === call.callId && kind === "external")) continue;
      const approvalId = approvalIdOf(runId, eventId, call.callId);
      this.#chunks.push({ type: "tool-approval-request", approvalId, toolCallId: call.callId });
    }
    this.#endStep();
    this.isOver = true;
    if (status === "blocked") this.#fail(message ?? "The run was blocked.");
    else if (status === "aborted") this.#chunks.push({ type: "abort", reason: message });
    else {
      const finishReason = status !== "paused" ? "stop" : reason === "waiting" ? "other" : "tool-calls";
      // Metadata is merged, so what an earlier pause put there must be overwritten.
      const messageMetadata = { runId, model, usage, waits, after: eventId };
      this.#chunks.push({ type: "finish", finishReason, messageMetadata });
    }
  }

  #fail(errorText: string): void {
    this.#endStep();
    this.#chunks.push({ type: "error", errorText });
    this.isOver = true;
  }

  #say({ kind, text }: Released): void {
    this.#startStep();
    if (this.#part?.kind !== kind) {
      this.#endPart();
      this.#part = { kind, id: `${kind}-${++this.#parts}` };
      this.#chunks.push({ type: `${kind}-start`, id: this.#part.id });
    }
    this.#chunks.push({ type: `${kind}-delta`, id: this.#part.id, delta: text });
    this.#hasSpoken ||= kind === "text";
  }

  #showCall({ callId, tool, args }: PendingCall): void {
    if (this.#shownCalls.has(callId)) return;
    this.#shownCalls.add(callId);
    this.#startStep();
    this.#chunks.push({ type: "tool-input-available", toolCallId: callId, toolName: tool, input: args });
  }

  /** A step opens with its first content, so an attempt that failed leaves nothing behind. */
  #startStep(): void {
    if (this.#inStep && !this.#stepIsDue) return;
    this.#endStep();
    this.#chunks.push({ type: "start-step" });
    this.#inStep = true;
    this.#stepIsDue = false;
  }

  #endStep(): void {
    this.#endPart();
    if (this.#inStep) this.#chunks.push({ type: "finish-step" });
    this.#inStep = false;
  }

  #endPart(): void {
    if (this.#part) this.#chunks.push({ type: `${this.#part.kind}-end`, id: this.#part.id });
    this.#part = undefined;
  }
}
