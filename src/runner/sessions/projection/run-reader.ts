// Follows the entries of one run.
import { callsOf, type Message, textOf } from "../../../core/messages.ts";
import { addUsage, NO_USAGE, unpricedTokens } from "../../../core/usage.ts";
import type { Entry, EntryOf } from "../../../store/entries.ts";
import { readAttempt, spentIn } from "./attempts.ts";
import { CallReader, noOpenCalls, type OpenCalls } from "./calls.ts";
import { addContextUse, type ContextUse } from "./context-use.ts";
import type { CallItems, ItemOf, RunTimeline } from "./items.ts";
import { isForStep, latestEndOf } from "./queries.ts";
import { Rows, type Span } from "./rows.ts";
import { describeFailure, describeRemedy } from "./words.ts";

/** Seeded and imported calls have no item of their own. */
function wordsOf(message: Message): string {
  const calls = message.role === "assistant" ? callsOf(message) : [];
  return textOf(message.content) || calls.map((call) => `${call.name} ${JSON.stringify(call.arguments)}`).join("\n");
}

/** Whether a later holder of the session wrote it, to close what the run had left open. */
function isClosing(entry: Entry): boolean {
  return entry.type === "tool.end" && entry.signature === "";
}

const reasonOfWait = (cause: string): string => (cause === "rate" ? "gate" : cause);

/** How far a run has been read. It is plain data, since a bookmark stores it. */
export interface RunPlace {
  run: RunTimeline;
  unclaimed: Span[];
  context: ContextUse;
  calls: OpenCalls;
  /** The wait that the run is sitting out. */
  wait?: ItemOf<"wait">;
  steers: ItemOf<"message">[];
  /** Time after the run's end, as up to a compaction. It was a pause only if the run goes on. */
  endedMs: number;
}

export function startOfRun({ runId, request, at }: EntryOf<"run.start">): RunPlace {
  const time = { startedAt: at, endedAt: at, durationMs: 0, timeMs: {}, pausedMs: 0, downMs: 0 };
  const spent = { steps: 0, usage: NO_USAGE, unpricedTokens: 0 };
  const run: RunTimeline = { runId, request, prompt: "", status: "open", ...time, ...spent, items: [] };
  return { run, unclaimed: [], context: new Map(), calls: noOpenCalls(), steers: [], endedMs: 0 };
}

export class RunReader {
  readonly run: RunTimeline;
  readonly #place: RunPlace;
  readonly #rows: Rows;
  readonly #calls: CallReader;

  constructor(place: RunPlace, callItems: CallItems) {
    this.run = place.run;
    this.#place = place;
    this.#rows = new Rows(place.run, place.unclaimed);
    this.#calls = new CallReader(this.#rows, place.calls, callItems);
  }

  /** Another run has begun, so this one is not at work. */
  leave(): void {
    if (this.run.status !== "open") return;
    this.#stop();
    this.run.status = "crashed";
  }

  read(entry: Entry): void {
    if (entry.type === "run.resume") this.#resume(entry);
    else if (entry.type === "run.end") this.#end(entry);
    else this.#readWork(entry);
  }

  #readWork(entry: Entry): void {
    if (isClosing(entry)) this.leave();
    const attemptAt = "attempt" in entry ? entry.attempt.startedAt : undefined;
    // The call that a crash cut off may be recorded days later. Its start is the last that is known of the run.
    const lostAt = entry.type === "spend" && entry.purpose === "crash" ? attemptAt : undefined;
    if (this.run.status === "open") this.#passTo(lostAt ?? entry.at, attemptAt);
    else this.#passAway(entry.at);
    this.#readTalk(entry);
    this.#readSpending(entry);
    this.#calls.read(entry);
  }

  #passTo(at: number, attemptAt: number | undefined): void {
    const wait = this.#place.wait;
    if (wait) {
      this.#rows.pass(Math.min(latestEndOf(wait), attemptAt ?? at), [wait]);
      if (attemptAt !== undefined || at >= latestEndOf(wait)) this.#endWait();
    }
    this.#rows.pass(attemptAt ?? at, this.#calls.atWork);
    this.#rows.pass(at, []);
  }

  #passAway(at: number): number {
    const { run } = this;
    const awayMs = this.#rows.skip(at);
    if (!run.result || run.result.reason === "shutdown") run.downMs += awayMs;
    else if (run.result.status === "paused") run.pausedMs += awayMs;
    else this.#place.endedMs += awayMs;
    return awayMs;
  }

  #startWait(
    body: Omit<ItemOf<"wait">, "kind" | "startedAt" | "endedAt" | "ownMs">,
    startedAt = this.run.endedAt,
  ): void {
    this.#endWait();
    this.#place.wait = this.#rows.addSince(startedAt, { kind: "wait", ...body });
    this.#place.wait.endedAt += body.waitMs ?? 0;
  }

  #endWait(): void {
    const wait = this.#place.wait;
    if (!wait) return;
    if (wait.waitMs === undefined) wait.waitMs = wait.endedAt - wait.startedAt;
    else wait.endedAt = wait.startedAt + wait.ownMs;
    this.#place.wait = undefined;
  }

  #stop(): void {
    this.#endWait();
    this.#calls.stop(this.run.endedAt);
  }

  #resume({ changes, at }: EntryOf<"run.resume">): void {
    const { run } = this;
    this.#stop();
    const after = run.result?.status ?? "crash";
    const awayMs = this.#passAway(at);
    run.pausedMs += this.#place.endedMs;
    this.#place.endedMs = 0;
    this.#rows.add({ kind: "resume", after, changes, awayMs });
    run.status = "open";
    delete run.result;
  }

  #end({ result, at }: EntryOf<"run.end">): void {
    const { run } = this;
    const { status, reason, message } = result;
    // The end of a crashed run may be written much later, by a compaction.
    const isLate = reason === "shutdown" && run.durationMs >= result.durationMs;
    if (!isLate && run.status === "open") this.#passTo(at, undefined);
    this.#stop();
    this.#passAway(at);
    this.#rows.add({ kind: "end", status, ...(reason && { reason }), ...(message && { message }) });
    Object.assign(run, { status, result });
  }

  #readTalk(entry: Entry): void {
    const rows = this.#rows;
    if (entry.type === "message") {
      const { message } = entry;
      const said = message.role === "user" && message.runId === this.run.runId ? "prompt" : "history";
      const source = message.role === "user" && message.note ? "keelson" : said;
      const { text } = rows.add({ kind: "message", role: message.role, source, text: "" }, wordsOf(message));
      if (source === "prompt") this.run.prompt ||= text;
    } else if (entry.type === "steer") {
      this.#place.steers.push(
        rows.add({ kind: "message", role: "user", source: "steer", text: "" }, wordsOf(entry.message)),
      );
    } else if (entry.type === "steer.deliver" || entry.type === "steer.drop") {
      for (const steer of this.#place.steers.splice(0)) if (entry.type === "steer.drop") steer.dropped = true;
    } else if (entry.type === "correction") {
      const { reason, action } = entry.recovery;
      rows.add(
        { kind: "correction", reason, action, remedy: describeRemedy(action), text: "" },
        wordsOf(entry.message),
      );
    } else if (entry.type === "compaction") {
      const { cause, method, tokensBefore, tokensAfter } = entry;
      rows.addSince(entry.startedAt, { kind: "compaction", cause, method, tokensBefore, tokensAfter });
    } else if (entry.type === "delay") {
      const { reason, waitMs, model, startedAt } = entry;
      this.#startWait({ reason: reasonOfWait(reason), ...(waitMs !== undefined && { waitMs }), model }, startedAt);
    } else if (entry.type === "gate.wait") {
      const { cause, model, startedAt } = entry;
      // A long one has its row already.
      if (this.#place.wait?.startedAt !== startedAt) this.#startWait({ reason: reasonOfWait(cause), model }, startedAt);
      this.#endWait();
    } else if (entry.type === "gate.leave") {
      const [action, text] = ["next_model", `The wait at the gate of ${entry.model} was too long.`];
      rows.add({
        kind: "correction",
        reason: "rate_limit",
        action,
        remedy: describeRemedy(action, entry.nextModel),
        text,
      });
    }
  }

  #readSpending(entry: Entry): void {
    const { run } = this;
    const usage = spentIn(entry);
    if (!usage) return;
    run.usage = addUsage(run.usage, usage);
    run.unpricedTokens += unpricedTokens(usage);
    if (entry.type === "reply" || entry.type === "failure" || entry.type === "spend") this.#readAttempt(entry);
    if (entry.type !== "spend.child") return;
    const last = run.items.at(-1);
    const child = last?.kind === "child" ? last : this.#rows.add({ kind: "child", usage: NO_USAGE, steps: 0 });
    Object.assign(child, { usage: addUsage(child.usage, usage), steps: child.steps + entry.steps });
  }

  #readAttempt(entry: EntryOf<"reply" | "failure" | "spend">): void {
    const { run } = this;
    const item = readAttempt(this.#rows, entry, run.steps + 1);
    if (entry.type === "reply") {
      this.#calls.expect(entry.message);
      this.#rows.settle();
      run.steps++;
    } else if (entry.type === "failure" && "waitMs" in entry.decision && entry.decision.waitMs > 0) {
      this.#startWait({
        reason: entry.decision.reason,
        waitMs: entry.decision.waitMs,
        cause: describeFailure(entry.failure),
      });
    }
    if (isForStep(item)) run.peakContext = addContextUse(this.#place.context, item, run);
  }
}
