import type { AssistantMessage, Message } from "./messages.ts";
import type { PendingCall, Recovery, RunResult } from "./run.ts";
import type { Usage } from "./usage.ts";
import type { Wait } from "./waits.ts";

export type CompactionCause = "ahead" | "overflow" | "timeout" | "manual";

export interface CompactionReport {
  /** `none` when there was nothing to compact. */
  method: "summary" | "digest" | "none";
  tokensBefore: number;
  tokensAfter: number;
}

/** How far a running tool has come. `done` counts up to `total`, in any unit. */
export interface ToolProgress {
  message?: string;
  done?: number;
  total?: number;
}

/** What a call to a model waits for: its turn under a rate limit, or other calls to settle a budget. */
export type GateCause = "rate" | "budget";

/** `name` is the budget's, and is absent for the limits of a parent run. */
export interface GateWait {
  cause: GateCause;
  model: string;
  name?: string;
}

/** Every `attempt.start` is closed by one `attempt.end` or one `attempt.discarded`. */
export type EventBody =
  /** `resumes` counts how often this run has been resumed. Unless it is a stored run, `seq` starts again. */
  | { type: "run.start"; sessionId: string; model: string; resumes: number }
  /** Only for a wait of more than a moment. */
  | ({ type: "gate.wait" } & GateWait)
  | ({ type: "gate.end"; waitedMs: number } & GateWait)
  /** `key` is a fingerprint. `isLast` says that no other attempt follows if this one fails. */
  | { type: "attempt.start"; step: number; model: string; key?: string; isLast?: true }
  | { type: "text.delta"; text: string }
  | { type: "reasoning.delta"; text: string }
  /** With an `outputSchema`: the answer so far, unchecked. It replaces the one before, and is taken back with the deltas. */
  | { type: "output.partial"; output: unknown }
  /** The reply is whole and will not be taken back. A chat client's run gives it as `reply`, with its protocol. */
  | {
      type: "attempt.end";
      step: number;
      model: string;
      usage: Usage;
      finish: string;
      reply?: AssistantMessage & { api?: string };
    }
  /** Take back this attempt's deltas. */
  | { type: "attempt.discarded"; step: number; model: string; reason: string; usage: Usage }
  /** `message` is the provider's words; `nextModel` is set when the run moves. */
  | ({ type: "recovery"; message: string; nextModel?: string } & Recovery)
  | { type: "tool.start"; callId: string; tool: string; args: unknown }
  /** Not stored, and never shown to the model. */
  | ({ type: "tool.progress"; callId: string; tool: string } & ToolProgress)
  /** A call that was refused or denied has no `tool.start`, so its `tool.end` has the `args`. */
  | {
      type: "tool.end";
      callId: string;
      tool: string;
      args?: unknown;
      isError: boolean;
      text: string;
      durationMs: number;
    }
  | ({ type: "wait.start" } & Wait)
  | ({ type: "wait.end"; timedOut?: true; approved?: boolean; by?: string } & Wait)
  /** An event of the child run that the call `callId` started. */
  | { type: "child"; callId: string; tool: string; sessionId: string; event: RunEvent }
  | ({ type: "approval.needed" } & PendingCall)
  | { type: "compaction.start"; cause: CompactionCause; tokens: number }
  /** The run of a chat client with no session gives the `messages` that it now has. */
  | ({ type: "compaction.end"; messages?: readonly Message[] } & CompactionReport)
  /** Every 15 seconds while the run lives. */
  | { type: "heartbeat"; step: number; elapsedMs: number }
  /** Worth telling a person: a busy session, a damaged journal line, a hook that failed. */
  | { type: "notice"; message: string; code?: "events_missed" }
  | { type: "run.end"; result: RunResult };

export type RunEvent = EventBody & { runId: string; seq: number };
