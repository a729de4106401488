// What a run is asked and what it answers, as plain data.

import type { Decision, RetryBudgets, ThinkingLevel } from "@keelson/policy";
import type { ClientRequest } from "./client.ts";
import type { JsonObject } from "./json.ts";
import type { Source } from "./messages.ts";
import type { Guards } from "./permissions.ts";
import type { Usage } from "./usage.ts";
import type { Wait } from "./waits.ts";

/** `null` means no limit. */
export interface Limits {
  maxSteps: number | null;
  maxTokens: number | null;
  maxCostUsd: number | null;
  maxDurationMs: number | null;
}

export interface Timeouts {
  /** `null` means 2 minutes, and 5 for the first content of a thinking or local model. */
  idleMs: number | null;
  toolMs: number;
  compactionMs: number;
  graceMs: number;
  /** How long a call may wait for approval before it counts as denied. */
  approvalMs: number | null;
  /** How long to wait for a store that is full or away. `null` means until the run is aborted. */
  storeMs?: number | null;
}

/** `required` and a named tool hold for a run's first step only, or the run could never answer. */
export type ToolChoice = "auto" | "none" | "required" | { name: string };

export type Trigger = "user" | "manual" | "cron" | "heartbeat" | "background";

/** The options of a run that are stored with it, and so hold after a resume. */
export interface RunRequest {
  model?: string;
  system?: string;
  toolChoice?: ToolChoice;
  thinking?: ThinkingLevel;
  maxOutputTokens?: number;
  /** Sampling options in OpenAI's spelling, which each adapter translates. */
  sampling?: Sampling;
  outputSchema?: JsonObject;
  /** By provider, tools that it runs itself, in its own form. */
  providerTools?: Record<string, readonly JsonObject[]>;
  limits?: Partial<Limits>;
  retries?: Partial<RetryBudgets>;
  timeouts?: Partial<Timeouts>;
  lane?: string;
  trigger?: Trigger;
  cwd?: string;
  /** `false` leaves out the runner's tools and its MCP servers. */
  inheritTools?: boolean;
  /** Sessions with the same scope share their memory notes. */
  memoryScope?: string;
}

/** What a message does when its session is busy. */
export type Mode = "followup" | "steer" | "collect" | "interrupt";

/** What a message does when its session's run is paused. */
export type WhilePaused = "replace" | "wait" | "answer";

/** Who a run is. */
export interface RunOwner {
  agent?: string;
  tenant?: string;
  /** The name of whoever started it. */
  caller?: string;
}

/** A tool that runs elsewhere, as JSON. */
export interface ToolDescription {
  name: string;
  description: string;
  parameters: JsonObject;
}

/** All that is stored with a run, so that any process can go on with it. */
export interface StoredRequest extends RunRequest, RunOwner {
  context?: unknown;
  /** It was given a context that is not stored. */
  hasLiveContext?: boolean;
  externalTools?: readonly (ToolDescription & { needsApproval?: boolean })[];
  /** The tools of a chat client, whose calls pass to it unchecked. */
  clientTools?: readonly ToolDescription[];
  client?: ClientRequest;
  /** From the config. No caller can set it. */
  guards?: Guards;
}

export interface Sampling {
  temperature?: number;
  top_p?: number;
  stop?: string[];
  seed?: number;
  presence_penalty?: number;
  frequency_penalty?: number;
}

export type RunStatus = "completed" | "paused" | "blocked" | "aborted";

export type StopReason =
  | Decision["reason"]
  | "tool_loop"
  | "compaction_loop"
  | "output_limit"
  | "invalid_output"
  | "announced_action"
  | "budget"
  | "hook_block"
  | "approval"
  | "external_tool"
  | "waiting"
  | "unknown_agent"
  | "crash_loop"
  | "queue_full"
  | "store_error"
  | "internal_error"
  | "interrupted"
  | "shutdown";

export interface Recovery {
  step: number;
  reason: string;
  action: string;
  /** The model that failed. */
  model: string;
  waitMs?: number;
}

export interface PendingCall {
  callId: string;
  tool: string;
  args: unknown;
  /** Why approval is needed, when a hook says. */
  description?: string;
  expiresAt?: number;
}

export interface RunResult<Output = unknown> {
  runId: string;
  sessionId: string;
  status: RunStatus;
  reason?: StopReason;
  /** What happened and what to do about it. */
  message?: string;
  /** The final answer alone, with nothing from failed attempts. */
  text: string;
  output?: Output;
  /** What the model cited in this run, each source once. */
  sources?: Source[];
  model: string;
  steps: number;
  durationMs: number;
  /** Failed attempts, summaries and child runs included. */
  usage: Usage;
  recoveries: Recovery[];
  /** The calls that wait for a decision or a result. */
  pending?: PendingCall[];
  /** Everything that a paused run waits for. */
  waits?: Wait[];
}

/** A `RunResult` that `status` narrows. */
export type NarrowedResult<Output = unknown> = RunResult<Output> &
  (
    | { status: "completed"; output: Output }
    | { status: "paused"; reason: StopReason; message: string; waits: Wait[] }
    | { status: "blocked"; reason: StopReason; message: string }
    | { status: "aborted"; message: string }
  );
