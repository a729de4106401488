// What a journal folds to. It is plain JSON, and a checkpoint stores it whole: add fields, never change one.
import { createLoopGuard, createStreak, type LoopGuard, type Streak } from "@keelson/policy";
import type { TokenAnchor } from "../../context/tokens.ts";
import type { CompactionCause } from "../../core/events.ts";
import type { Message, Source, ToolCallPart, ToolResultMessage, UserMessage } from "../../core/messages.ts";
import type { Recovery, RunResult, StoredRequest } from "../../core/run.ts";
import { NO_USAGE, type Usage } from "../../core/usage.ts";
import type { ProcessIdentity, SessionTotals, StepOutcome, WaitOutcome, WaitRecord } from "../../store/entries.ts";

export interface SessionState {
  /** The live context. The results of an open batch join it together, in the order of their calls. */
  messages: Message[];
  anchor?: TokenAnchor;
  batch?: Batch;
  /** Earlier batches whose calls still wait while the conversation goes on. Their results come as new messages. */
  deferred?: Batch[];
  /** One of the `steers` is to be answered although calls wait. */
  mustAnswer?: boolean;
  /** The signals that waits have consumed. */
  signalIds?: string[];
  /** Messages that arrived during a run and wait for a step to end. */
  steers: UserMessage[];
  /** The latest run, ended or not. */
  run: RunState;
  totals: SessionTotals;
  /** By model, the fingerprint of the key that last worked. */
  keys: Record<string, string>;
  /** The models that get the history in its portable form. */
  portable: string[];
  /** The models that have refused a PDF of this session, and get the text of each. */
  pdfAsText?: string[];
  compactionCount: number;
  memoryFlushCompactionCount?: number;
}

/** The calls of one reply, while any of them has no result. */
export interface Batch {
  calls: OpenCall[];
  /** Of a deferred batch, the step that made it. */
  step?: number;
}

export interface OpenCall {
  call: ToolCallPart;
  /** Why its arguments must not be run. */
  refused?: string;
  started?: boolean;
  /** It started under a tool that was not safe to repeat, whatever that tool has become since. */
  startedUnsafe?: boolean;
  process?: ProcessIdentity;
  /** Its own and its child's, those that have ended in the order of their ends. */
  waits?: CallWait[];
  /** A wait has begun or ended since the model was told what it waits for. */
  hasMovedOn?: boolean;
  /** Its tool has stopped to wait, and is run again when a wait ends. */
  suspended?: boolean;
  /** It started under a durable tool, with these arguments. */
  durable?: { args: unknown };
  steps?: Record<string, StepState>;
  /** Its tool's `cancel` has been called. */
  undoing?: boolean;
  result?: ToolResultMessage;
  signature?: string;
}

export interface CallWait extends WaitRecord {
  outcome?: WaitOutcome;
}

export interface StepState {
  name: string;
  nth: number;
  replaySafe?: boolean;
  /** Absent from its start until its end. */
  outcome?: StepOutcome;
}

export interface RunState {
  /** Empty in a session that has had no run. */
  id: string;
  request: StoredRequest;
  /** Set while the run stands ended. */
  result?: RunResult;
  /** The prompt is in the history, so there is something to resume. */
  prompted?: boolean;
  /** A line after its start could not be read. */
  damaged?: boolean;
  resumes: number;
  steps: number;
  childSteps: number;
  /** Its own calls to models, failed ones and summaries included. */
  calls?: number;
  usage: Usage;
  /** Time spent running, up to `updatedAt`. */
  elapsedMs: number;
  updatedAt: number;
  recoveries: Recovery[];
  model?: string;
  /** The text of the final answer so far, and whether the output limit cut it. */
  answer: string;
  cut?: boolean;
  sources?: Source[];
  /** A failure has called for a compaction, which is still to be made. */
  compactionDue?: CompactionCause;
  /** The steps taken when a resume last set the tool choice. */
  toolChoiceAtStep?: number;
  compactedAtStep?: number;
  steerIds: string[];
  /** By model, a window guessed from an overflow that named none. Too unsure to share with other runs. */
  guessedWindows: Record<string, number>;
  counters: Counters;
}

/** What resuming a stopped run resets. */
export interface Counters {
  streak: Streak;
  /** The failures of the streak, for telling the user what was tried. */
  trail: { model: string; key?: string; reason: string; action: string }[];
  /** By model, until when this run stays away from it. */
  avoid: Record<string, number>;
  guard: LoopGuard;
  loopWarned?: boolean;
  /** By reason, how often the model was asked to continue or mend its answer. */
  corrections: Record<string, number>;
}

export function createCounters(): Counters {
  return { streak: createStreak(), trail: [], avoid: {}, guard: createLoopGuard(), corrections: {} };
}

export function createRunState(id: string, request: StoredRequest, at: number): RunState {
  return {
    id,
    request,
    resumes: 0,
    steps: 0,
    childSteps: 0,
    usage: { ...NO_USAGE },
    elapsedMs: 0,
    updatedAt: at,
    recoveries: [],
    answer: "",
    steerIds: [],
    guessedWindows: {},
    counters: createCounters(),
  };
}

export function createSessionState(): SessionState {
  return {
    messages: [],
    steers: [],
    run: createRunState("", {}, 0),
    totals: { title: "", runs: 0, usage: { ...NO_USAGE } },
    keys: {},
    portable: [],
    compactionCount: 0,
  };
}

/** The model's last word was neither a call nor a pause, so what is left is to judge its answer. */
export function hasAnswer({ messages, batch }: SessionState): boolean {
  const last = messages.at(-1);
  return !batch && last?.role === "assistant" && !last.resume;
}
