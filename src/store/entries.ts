// Journal format 1. These shapes are on users' disks: add fields and types, never change one.

import type { Decision, Failure } from "@keelson/policy";
import type { CompactionCause, GateWait } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import type { AssistantMessage, Message, ToolResultMessage, UserMessage } from "../core/messages.ts";
import type { PendingCall, Recovery, RunResult, StoredRequest } from "../core/run.ts";
import type { Usage } from "../core/usage.ts";
import type { DatedDecision, Wait } from "../core/waits.ts";

export const JOURNAL_FORMAT = 1;

export interface Header {
  type: "session";
  format: number;
  id: string;
  cwd: string;
  createdAt: number;
}

/** Written with each start and end of a run, so that a listing needs only the end of a journal. */
export interface SessionTotals {
  /** The start of the first prompt. */
  title: string;
  runs: number;
  usage: Usage;
  /** That of its first run. */
  tenant?: string;
  /** The session whose call to an agent made this one. */
  parent?: string;
  /** Some of its tokens had a price and some had none, so its cost is not the whole. */
  partlyPriced?: true;
}

/** One call to a model. It ended at the entry's `at`. */
export interface AttemptRecord {
  model: string;
  /** The key's fingerprint. */
  key?: string;
  startedAt: number;
  usage: Usage;
  /** The provider reported no usage, so this is our own estimate. */
  estimated?: true;
  /** The size of the prompt, reported or else estimated, and the window that it had to fit. */
  contextTokens: number;
  contextWindow: number;
}

/** Tells a process group from a later one with the same id. */
export interface ProcessIdentity {
  pid: number;
  /** Opaque: the process's start time, and whatever names this boot of this machine. */
  started: string;
}

export interface WaitRecord extends Wait {
  /** Tells it from the other waits of its call. */
  key: string;
  /** Of a call that waits for approval or for an external result. */
  args?: unknown;
  /** What changed arguments must fit. */
  schema?: JsonObject;
  description?: string;
  allowOnExpiry?: boolean;
}

/** Has one of these. */
export interface WaitOutcome {
  decision?: DatedDecision;
  result?: string;
  signal?: { id: string; payload: unknown };
  /** Its `until` came. */
  timedOut?: true;
  /** Its tool no longer asks for it. */
  dropped?: true;
}

export interface StepOutcome {
  value?: unknown;
  error?: { message: string; name?: string; code?: string };
}

export type EntryBody =
  /** With `replacesHistory`, a chat client has edited the conversation, and its own version follows. */
  | { type: "run.start"; runId: string; request: StoredRequest; totals: SessionTotals; replacesHistory?: true }
  | { type: "run.resume"; changes: StoredRequest; totals: SessionTotals }
  | { type: "run.end"; result: RunResult; totals: SessionTotals }
  /** A prompt, an instruction of ours, or seeded history. Seeding ends with `totals`. */
  | { type: "message"; message: Message; totals?: SessionTotals }
  /** A message that arrived during a run. It joins the history at the next `steer.deliver`. */
  | { type: "steer"; message: UserMessage; id?: string; whileWaiting?: boolean }
  | { type: "steer.deliver" }
  /** The messages that have not been delivered never will be, since their stored run was aborted. */
  | { type: "steer.drop" }
  /**
   * The run waits until `model` may be asked, and has not failed itself. A cooldown lasts `waitMs` at most. A wait at a
   * gate began at `startedAt`, and lasts until its `gate.wait`.
   */
  | { type: "delay"; reason: string; model: string; waitMs?: number; startedAt?: number }
  /** `refused` holds, by call id, why a call's arguments must not be run. `mended` is what was put right in the reply. */
  | {
      type: "reply";
      attempt: AttemptRecord;
      message: AssistantMessage;
      cut?: true;
      refused?: Record<string, string>;
      mended?: Recovery[];
    }
  | { type: "failure"; attempt: AttemptRecord; failure: Failure; decision: Decision }
  /** The model is told something because of its last reply: go on, stop repeating, revise. */
  | { type: "correction"; recovery: Recovery; message: UserMessage }
  /** Spending that is not a step of this run. */
  | { type: "spend"; purpose: "summary" | "memory" | "aborted" | "crash"; attempt: AttemptRecord; error?: string }
  /** A call waited to be sent, until the entry's `at`. */
  | ({ type: "gate.wait"; startedAt: number } & GateWait)
  /** The run gave up waiting at the gate of `model`. */
  | { type: "gate.leave"; model: string; nextModel: string; mayReturn: boolean }
  | { type: "spend.child"; usage: Usage; steps: number }
  | { type: "wait.start"; wait: WaitRecord }
  | { type: "wait.end"; callId: string; key: string; outcome: WaitOutcome }
  /** The open calls get a note that they still wait, so that the model can be asked something else. */
  | { type: "calls.defer" }
  /** `nth` counts the uses of the name within the call. */
  | { type: "step.start"; callId: string; name: string; nth: number; replaySafe: boolean }
  | { type: "step.end"; callId: string; name: string; nth: number; outcome: StepOutcome }
  /** These two are no longer written, and are read as a wait's start and end. */
  | { type: "approval.request"; call: PendingCall; allowOnExpiry?: boolean }
  | { type: "approval.decision"; callId: string; approved: boolean; expired?: boolean }
  /** `replaySafe` is what the tool said of itself then. Entries of the first release lack it. */
  | { type: "tool.start"; callId: string; replaySafe?: boolean; durable?: { args: unknown } }
  | { type: "tool.child"; callId: string; sessionId: string }
  | { type: "tool.suspend"; callId: string }
  /** The tool's `cancel` is about to be called. */
  | { type: "tool.undo"; callId: string }
  | { type: "tool.process"; callId: string; process: ProcessIdentity }
  /** `signature` is a hash of the call and its result, for the loop guards. */
  | { type: "tool.end"; message: ToolResultMessage; signature: string }
  | { type: "memory.flush" }
  /** The oldest `count` images that the model has seen, outside the run's own request, become notes. */
  | { type: "images.retire"; count: number }
  /** `messages` replace all but the last `keep` messages. */
  | {
      type: "compaction";
      cause: CompactionCause;
      method: "summary" | "digest";
      startedAt: number;
      messages: UserMessage[];
      keep: number;
      tokensBefore: number;
      tokensAfter: number;
      /** Of one that was asked for outside a run, so that a listing has what it cost. */
      totals?: SessionTotals;
    }
  /** The whole folded state. Nothing before it is needed to open the session. `after` counts the entries before it. */
  | { type: "checkpoint"; state: JsonObject; after?: number }
  /** Never written: a store puts it where it met a line that it could not read. */
  | { type: "damaged"; message: string };

/** `at` is epoch milliseconds. `type` is always the first key, so a line's type can be read without parsing it. */
export type Entry = EntryBody & { at: number };

export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
