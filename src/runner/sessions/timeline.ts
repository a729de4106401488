// A journal as a story: each run with what it tried, waited for and decided. Pure, so that a browser can run it too.
import type { Decision, Failure } from "@keelson/policy";
import type { CompactionCause } from "../../core/events.ts";
import { callsOf, type Message, textOf } from "../../core/messages.ts";
import type { RunRequest, RunResult, RunStatus } from "../../core/run.ts";
import { clipMiddle } from "../../core/text.ts";
import { addUsage, NO_USAGE, type Usage } from "../../core/usage.ts";
import type { AttemptRecord, Entry, EntryOf } from "../../store/entries.ts";

/** Longer texts keep their head and tail. The journal has the whole. */
const LONGEST_TEXT = 4000;

type Attempt = Omit<AttemptRecord, "startedAt"> & { step: number };

type ItemBody =
  | { kind: "message"; role: Message["role"]; text: string; source: "prompt" | "steer" | "history" | "keelson" }
  | ({ kind: "reply"; text: string; calls: number; cut: boolean } & Attempt)
  /** `remedy` says the decision in words. */
  | ({ kind: "failure"; failure: Failure; decision: Decision; remedy: string } & Attempt)
  | ({ kind: "spend"; purpose: EntryOf<"spend">["purpose"]; error?: string } & Attempt)
  | { kind: "child"; usage: Usage; steps: number }
  /** It ends early when the run did. */
  | { kind: "wait"; reason: string; waitMs: number }
  | { kind: "correction"; reason: string; action: string; remedy: string; text: string }
  /** `open` has started and has no result yet; `not_run` was refused, denied or closed before it started. */
  | { kind: "tool"; callId: string; tool: string; args: unknown; outcome: ToolOutcome; text: string }
  | { kind: "approval"; callId: string; tool: string; args: unknown; approved?: boolean; expired?: boolean }
  | { kind: "compaction"; cause: CompactionCause; method: string; tokensBefore: number; tokensAfter: number }
  | { kind: "resume"; after: RunStatus | "crash"; changes: RunRequest }
  | { kind: "end"; status: RunStatus; reason?: string; message?: string };

export type ToolOutcome = "ok" | "error" | "open" | "not_run";

/** Times are epoch milliseconds, and equal for what takes no time or has not ended. */
export type TimelineItem = ItemBody & { startedAt: number; endedAt: number };
export type ItemOf<Kind extends TimelineItem["kind"]> = Extract<TimelineItem, { kind: Kind }>;

export interface RunTimeline {
  runId: string;
  request: RunRequest;
  prompt: string;
  startedAt: number;
  /** Of its last entry. */
  endedAt: number;
  /** `open` is running or crashed: the journal alone cannot tell which. */
  status: RunStatus | "open";
  result?: RunResult;
  steps: number;
  /** Failed attempts, summaries and child runs included. */
  usage: Usage;
  /** The fullest that a step's prompt made its model's window. */
  peakContext?: { tokens: number; window: number };
  items: TimelineItem[];
}

export interface Timeline {
  runs: RunTimeline[];
  /** Messages that were seeded or imported outside any run. */
  seeded: number;
  /** Lines of the journal that could not be read. */
  damaged: string[];
}

const REMEDIES: Record<string, string> = {
  retry: "try again",
  wait: "wait, then try again",
  refresh_key: "refresh the key",
  next_key: "take the next key",
  next_model: "move to",
  next_round: "go round again, from",
  instruct: "tell the model to go on",
  change_parameter: "change the refused parameter",
  portable_history: "send the history in a plainer form",
  remove_images: "replace the refused images with a note",
  lower_output: "reserve less room for output",
  compact: "compact the history",
  continue: "ask for the rest",
  warn: "warn the model",
} satisfies Partial<Record<Decision["action"] | "continue" | "warn", string>>;

/** A decision in words, such as "move to openai/gpt-5". */
export function describeRemedy(action: string, nextModel = "the next model"): string {
  const words = Object.hasOwn(REMEDIES, action) ? REMEDIES[action] : action.replaceAll("_", " ");
  return action === "next_model" || action === "next_round" ? `${words} ${nextModel}` : `${words}`;
}

const clipped = (message: Message): string => clipMiddle(textOf(message.content), LONGEST_TEXT);

/** Seeded and imported calls have no item of their own. */
function callsIn(message: Message): string {
  const calls = message.role === "assistant" ? callsOf(message) : [];
  return clipMiddle(calls.map((call) => `${call.name} ${JSON.stringify(call.arguments)}`).join("\n"), LONGEST_TEXT);
}

/** Follows the entries of one run. */
class RunReader {
  readonly run: RunTimeline;
  readonly #calls = new Map<string, { tool: string; args: unknown }>();
  readonly #tools = new Map<string, ItemOf<"tool">>();
  readonly #approvals = new Map<string, ItemOf<"approval">>();

  constructor({ runId, request, at }: EntryOf<"run.start">) {
    const span = { startedAt: at, endedAt: at };
    this.run = { runId, request, prompt: "", ...span, status: "open", steps: 0, usage: NO_USAGE, items: [] };
  }

  read(entry: Entry): void {
    const { run } = this;
    const last = run.items.at(-1);
    if (last?.kind === "wait") last.endedAt = Math.max(last.startedAt, Math.min(last.endedAt, entry.at));
    run.endedAt = entry.at;
    if (entry.type === "run.resume") {
      this.#add({ kind: "resume", after: run.status === "open" ? "crash" : run.status, changes: entry.changes });
      run.status = "open";
      delete run.result;
    } else if (entry.type === "run.end") {
      const { status, reason, message } = entry.result;
      this.#add({ kind: "end", status, ...(reason && { reason }), ...(message && { message }) });
      Object.assign(run, { status, result: entry.result });
    } else {
      this.#readTalk(entry);
      this.#readSpending(entry);
      this.#readCall(entry);
    }
  }

  #readTalk(entry: Entry): void {
    if (entry.type === "message") {
      const { message } = entry;
      const said = message.role === "user" && message.runId === this.run.runId ? "prompt" : "history";
      const source = message.role === "user" && message.note ? "keelson" : said;
      if (source === "prompt") this.run.prompt ||= clipped(message);
      this.#add({ kind: "message", role: message.role, text: clipped(message) || callsIn(message), source });
    } else if (entry.type === "steer") {
      this.#add({ kind: "message", role: "user", text: clipped(entry.message), source: "steer" });
    } else if (entry.type === "correction") {
      const { reason, action } = entry.recovery;
      this.#add({ kind: "correction", reason, action, remedy: describeRemedy(action), text: clipped(entry.message) });
    } else if (entry.type === "compaction") {
      const { cause, method, tokensBefore, tokensAfter } = entry;
      this.#add({ kind: "compaction", cause, method, tokensBefore, tokensAfter }, entry.startedAt);
    }
  }

  #readSpending(entry: Entry): void {
    const { run } = this;
    if (entry.type === "spend.child") {
      run.usage = addUsage(run.usage, entry.usage);
      this.#add({ kind: "child", usage: entry.usage, steps: entry.steps });
    }
    if (entry.type !== "reply" && entry.type !== "failure" && entry.type !== "spend") return;
    const { startedAt, ...record } = entry.attempt;
    const attempt = { ...record, step: run.steps + 1 };
    run.usage = addUsage(run.usage, attempt.usage);
    if (entry.type === "spend") {
      const { purpose, error } = entry;
      this.#add({ kind: "spend", ...attempt, purpose, ...(error && { error }) }, startedAt);
    } else if (entry.type === "failure") {
      const { failure, decision, at } = entry;
      const remedy = describeRemedy(decision.action, "model" in decision ? decision.model : undefined);
      this.#add({ kind: "failure", ...attempt, failure, decision, remedy }, startedAt);
      const waitMs = "waitMs" in decision ? decision.waitMs : 0;
      if (waitMs > 0) this.#add({ kind: "wait", reason: decision.reason, waitMs }).endedAt = at + waitMs;
    } else {
      const calls = callsOf(entry.message);
      for (const call of calls) this.#calls.set(call.id, { tool: call.name, args: call.arguments });
      const reply = { text: clipped(entry.message), calls: calls.length, cut: entry.cut ?? false };
      this.#add({ kind: "reply", ...attempt, ...reply }, startedAt);
      run.steps++;
      const { contextTokens: tokens, contextWindow: window } = attempt;
      const peak = run.peakContext;
      if (!peak || tokens * peak.window > peak.tokens * window) run.peakContext = { tokens, window };
    }
  }

  #readCall(entry: Entry): void {
    if (entry.type === "approval.request") {
      const { callId, tool, args } = entry.call;
      this.#approvals.set(callId, this.#add({ kind: "approval", callId, tool, args }));
    } else if (entry.type === "wait.start" && entry.wait.kind === "approval") {
      const { callId, name: tool, args } = entry.wait;
      this.#approvals.set(callId, this.#add({ kind: "approval", callId, tool, args }));
    } else if (entry.type === "approval.decision" || (entry.type === "wait.end" && entry.key === "approval")) {
      const { approved = false, expired } =
        entry.type === "wait.end" ? { ...entry.outcome.decision, expired: entry.outcome.timedOut } : entry;
      const asked = this.#approvals.get(entry.callId) ?? this.#add({ kind: "approval", ...this.#call(entry.callId) });
      Object.assign(asked, { approved, endedAt: entry.at }, expired && { expired: true });
    } else if (entry.type === "tool.start") {
      const started = this.#add({ kind: "tool", ...this.#call(entry.callId), outcome: "open", text: "" });
      this.#tools.set(entry.callId, started);
    } else if (entry.type === "tool.end") {
      const { toolCallId, toolName, isError } = entry.message;
      const text = clipped(entry.message);
      const started = this.#tools.get(toolCallId);
      this.#tools.delete(toolCallId);
      if (started) Object.assign(started, { outcome: isError ? "error" : "ok", text, endedAt: entry.at });
      else this.#add({ kind: "tool", ...this.#call(toolCallId, toolName), outcome: isError ? "not_run" : "ok", text });
    }
  }

  #call(callId: string, tool = "unknown"): { callId: string; tool: string; args: unknown } {
    return { callId, tool, args: {}, ...this.#calls.get(callId) };
  }

  #add<const Body extends ItemBody>(body: Body, startedAt = this.run.endedAt): ItemOf<Body["kind"]> {
    const item: TimelineItem = { ...body, startedAt, endedAt: this.run.endedAt };
    this.run.items.push(item);
    return item as ItemOf<Body["kind"]>;
  }
}

/** What may still be said of a run that has ended. */
const AFTER_END = new Set<Entry["type"]>(["run.resume", "approval.decision", "tool.undo", "tool.end", "steer"]);

export function timelineOf(entries: readonly Entry[]): Timeline {
  const timeline: Timeline = { runs: [], seeded: 0, damaged: [] };
  let reader: RunReader | undefined;
  for (const entry of entries) {
    if (entry.type === "checkpoint") continue;
    if (entry.type === "damaged") {
      timeline.damaged.push(entry.message);
    } else if (entry.type === "run.start") {
      reader = new RunReader(entry);
      timeline.runs.push(reader.run);
    } else if (entry.type === "message" && reader?.run.status !== "open") {
      timeline.seeded++;
    } else if (reader?.run.status === "open" || AFTER_END.has(entry.type) || entry.type === "compaction") {
      reader?.read(entry);
    }
  }
  return timeline;
}
