// What a timeline is made of. Plain JSON, which the gateway's routes and `keelson sessions show --json` give as it is.
import type { Decision, Failure } from "@keelson/policy";
import type { CompactionCause } from "../../../core/events.ts";
import type { Message } from "../../../core/messages.ts";
import type { RunRequest, RunResult, RunStatus, StoredRequest } from "../../../core/run.ts";
import type { Usage } from "../../../core/usage.ts";
import type { ApprovalDecision, WaitKind } from "../../../core/waits.ts";
import type { AttemptRecord, EntryOf } from "../../../store/entries.ts";

type Attempt = Omit<AttemptRecord, "startedAt"> & { step: number };

export interface Text {
  /** A long one keeps its head and tail. */
  text: string;
  /** The length of the whole, where `text` is not that. */
  chars?: number;
}

export interface Call {
  callId: string;
  tool: string;
  args: unknown;
  /** The model was told that it still waits, so its result is not the one among the messages. */
  deferred?: true;
}

/**
 * `open` has started and has no result yet, and `cut_off` was so when its process ended. `suspended` stopped to wait,
 * and goes on in a later item. `not_run` was refused, denied or closed before it started.
 */
export type ToolOutcome = "ok" | "error" | "open" | "cut_off" | "suspended" | "not_run";

/** `dropped` was given up, with its call or its run. */
export type WaitEnd = "answered" | "timed_out" | "dropped";

export type ItemBody =
  | ({
      kind: "message";
      role: Message["role"];
      source: "prompt" | "steer" | "history" | "keelson";
      /** A steering message that an abort kept from the model. */
      dropped?: true;
    } & Text)
  | ({ kind: "reply"; calls: number; cut: boolean } & Attempt & Text)
  /** `cause` says the failure in words, and `remedy` the decision. */
  | ({ kind: "failure"; failure: Failure; cause: string; decision: Decision; remedy: string } & Attempt)
  | ({ kind: "spend"; purpose: EntryOf<"spend">["purpose"]; error?: string } & Attempt)
  | { kind: "child"; usage: Usage; steps: number }
  /**
   * It ends early when the run did. With a `model`, the run waits for that and not after a failure of its own. A wait
   * at a gate has no `waitMs` until it is over.
   */
  | { kind: "wait"; reason: string; waitMs?: number; model?: string; cause?: string }
  | ({ kind: "correction"; reason: string; action: string; remedy: string } & Text)
  | ({ kind: "tool"; outcome: ToolOutcome; childSessionId?: string } & Call & Text)
  /** One piece of work within a durable tool. */
  | ({ kind: "tool_step"; callId: string; name: string; outcome: "ok" | "error" | "open" | "cut_off" } & Text)
  | ({ kind: "approval"; expired?: boolean; end?: WaitEnd; changedArgs?: unknown } & Call &
      Partial<Omit<ApprovalDecision, "args">>)
  | {
      kind: "call_wait";
      callId: string;
      waitsFor: Exclude<WaitKind, "approval">;
      name: string;
      until?: number;
      end?: WaitEnd;
    }
  | { kind: "compaction"; cause: CompactionCause; method: string; tokensBefore: number; tokensAfter: number }
  /** `awayMs` is how long no process had the run. */
  | { kind: "resume"; after: RunStatus | "crash"; changes: RunRequest; awayMs: number }
  | { kind: "end"; status: RunStatus; reason?: string; message?: string };

export type TimelineItem = ItemBody & {
  /** Epoch milliseconds, and equal for what takes no time or has not ended. */
  startedAt: number;
  endedAt: number;
  /** Its part of the run's `durationMs`. Calls that run side by side share their time. */
  ownMs: number;
};

export type ItemOf<Kind extends TimelineItem["kind"]> = Extract<TimelineItem, { kind: Kind }>;

/** `other` is the time of no item: hooks, writes to the store, a wait for a lane. */
export type TimeUse = "reply" | "failure" | "wait" | "tool" | "approval" | "compaction" | "other";

export interface RunTimeline {
  runId: string;
  request: StoredRequest;
  prompt: string;
  startedAt: number;
  /** Of its last entry. */
  endedAt: number;
  /** `open` is running or crashed: the journal alone cannot tell which, until another run follows. */
  status: RunStatus | "open" | "crashed";
  result?: RunResult;
  steps: number;
  /** Failed attempts, summaries, child runs and a compaction after its end included. */
  usage: Usage;
  /** Those of its tokens that have no price, and so are not in its cost. */
  unpricedTokens: number;
  /** The time in which a process had the run, up to `endedAt`. */
  durationMs: number;
  /** Adds up to `durationMs`. */
  timeMs: Partial<Record<TimeUse, number>>;
  /** Beside `durationMs`: the time from a pause or a stop, and from a crash or a shutdown, to the resume. */
  pausedMs: number;
  downMs: number;
  /** The fullest that a request for a step made its model's window, whether or not it succeeded. */
  peakContext?: { tokens: number; window: number };
  items: TimelineItem[];
  /** Only in a reading that began at a bookmark. */
  earlier?: EarlierItems;
}

/** What stands for the items before a run's `items`. Of a run that was over by then, there is only their count. */
export interface EarlierItems {
  count: number;
  failures?: number[];
  failedCalls?: number[];
  troubles?: TimelineItem[];
  plot?: Plot;
}

/** The fullest request of one step of a run. `costUsd` is what the run had spent by then. */
export interface ContextPoint {
  step: number;
  /** Where it is among the run's items. */
  item: number;
  at: number;
  tokens: number;
  window: number;
  cacheRead: number;
  costUsd?: number;
}

/** The largest request to each model in each stretch of steps, and all that was spent. */
export interface Plot {
  peaks: (ContextPoint & { model: string })[];
  spent: Usage;
}

/** By call id, the call's items in order. */
export type CallItems = Map<string, ItemOf<"tool" | "approval">[]>;

export interface Timeline {
  runs: RunTimeline[];
  /** Of the whole session. */
  usage: Usage;
  unpricedTokens: number;
  /** Messages that were seeded or imported outside any run. */
  seeded: number;
  /** Lines of the journal that could not be read. */
  damaged: string[];
}
