// Follows a run's calls: their starts, durable steps, waits, children and results.
import { type AssistantMessage, callsOf, textOf } from "../../../core/messages.ts";
import type { Entry, EntryOf, WaitOutcome, WaitRecord } from "../../../store/entries.ts";
import type { Call, ItemOf, TimelineItem } from "./items.ts";
import type { Rows } from "./rows.ts";
import { setText } from "./texts.ts";

type WaitItem = ItemOf<"approval" | "call_wait">;
type Asked = Pick<WaitRecord, "callId" | "key" | "kind" | "name" | "args" | "until">;

export class CallReader {
  /** All of these are by call id, and hold only calls that have no result. */
  readonly #calls = new Map<string, Call>();
  readonly #latest = new Map<string, ItemOf<"tool">>();
  readonly #running = new Map<string, ItemOf<"tool">>();
  readonly #steps = new Map<string, ItemOf<"tool_step">>();
  readonly #waits = new Map<string, WaitItem>();
  /** The approvals that a person may be deciding while the process stays. */
  readonly #asking = new Set<WaitItem>();

  constructor(private readonly rows: Rows) {}

  /** The items that the run's time goes to at present. */
  get atWork(): TimelineItem[] {
    return [...(this.#running.size > 0 ? this.#running.values() : this.#asking)];
  }

  expect(reply: AssistantMessage): void {
    this.#asking.clear();
    for (const { id, name, arguments: args } of callsOf(reply)) this.#calls.set(id, { callId: id, tool: name, args });
  }

  /** The process no longer has the run, as of `at`. */
  stop(at: number): void {
    for (const item of [...this.#running.values(), ...this.#steps.values()]) {
      Object.assign(item, { outcome: "cut_off", endedAt: at });
    }
    for (const held of [this.#running, this.#steps, this.#asking]) held.clear();
  }

  read(entry: Entry): void {
    const { at } = entry;
    if (entry.type === "tool.start") this.#start(entry);
    else if (entry.type === "tool.end") this.#end(entry);
    else if (entry.type === "step.start" || entry.type === "step.end") this.#readStep(entry);
    else if (entry.type === "calls.defer") this.#defer();
    else if (entry.type === "wait.start") this.#startWait(entry.wait);
    else if (entry.type === "wait.end") this.#endWait(entry, entry.outcome, at);
    else if (entry.type === "tool.child") {
      Object.assign(this.#latest.get(entry.callId) ?? {}, { childSessionId: entry.sessionId });
    } else if (entry.type === "tool.suspend") {
      Object.assign(this.#running.get(entry.callId) ?? {}, { outcome: "suspended", endedAt: at });
      this.#running.delete(entry.callId);
    } else if (entry.type === "approval.request") {
      this.#startWait({ ...entry.call, key: "approval", kind: "approval", name: entry.call.tool });
    } else if (entry.type === "approval.decision") {
      const { callId, approved, expired } = entry;
      this.#endWait({ callId, key: "approval" }, { decision: { approved }, ...(expired && { timedOut: true }) }, at);
    }
  }

  #call(callId: string, tool = "unknown"): Call {
    return this.#calls.get(callId) ?? { callId, tool, args: {} };
  }

  #defer(): void {
    this.#asking.clear();
    for (const call of this.#calls.values()) call.deferred = true;
  }

  #start({ callId }: EntryOf<"tool.start">): void {
    const { childSessionId } = this.#latest.get(callId) ?? {};
    const item = this.rows.add({ kind: "tool", ...this.#call(callId), outcome: "open", text: "" });
    if (childSessionId) item.childSessionId = childSessionId;
    this.#latest.set(callId, item);
    this.#running.set(callId, item);
  }

  #end({ message, at }: EntryOf<"tool.end">): void {
    const { toolCallId: callId, toolName, isError } = message;
    const text = textOf(message.content);
    const latest = this.#latest.get(callId);
    if (latest?.outcome === "open") Object.assign(latest, { outcome: isError ? "error" : "ok", endedAt: at });
    if (latest && latest.outcome !== "suspended") setText(latest, text);
    else {
      const isExternal = this.#waits.has(`external ${callId}`);
      const outcome = !isError ? "ok" : latest || isExternal ? "error" : "not_run";
      this.rows.add({ kind: "tool", ...this.#call(callId, toolName), outcome, text: "" }, text);
    }
    for (const calls of [this.#calls, this.#latest, this.#running]) calls.delete(callId);
    const isOwn = (item: { callId: string }): boolean => `${item.callId}/`.startsWith(`${callId}/`);
    for (const [key, wait] of this.#waits) if (isOwn(wait)) this.#closeWait(key, wait, "dropped", at);
    for (const [key, step] of this.#steps) {
      if (isOwn(step) && this.#steps.delete(key)) Object.assign(step, { outcome: "cut_off", endedAt: at });
    }
  }

  #readStep(entry: EntryOf<"step.start" | "step.end">): void {
    const { callId, name, nth, at } = entry;
    const key = `${nth} ${callId} ${name}`;
    const step = this.#steps.get(key) ?? this.rows.add({ kind: "tool_step", callId, name, outcome: "open", text: "" });
    this.#steps.set(key, step);
    if (entry.type === "step.start") return;
    const { value, error } = entry.outcome;
    Object.assign(step, { outcome: error ? "error" : "ok", endedAt: at });
    setText(step, error?.message ?? JSON.stringify(value) ?? "");
    this.#steps.delete(key);
  }

  #startWait({ callId, key, kind, name, args, until }: Asked): void {
    // A child's waits are copied to its parent again each time that it pauses.
    if (this.#waits.has(`${key} ${callId}`)) return;
    const item: WaitItem =
      kind === "approval"
        ? this.rows.add({ kind, callId, tool: name, args })
        : this.rows.add({ kind: "call_wait", callId, waitsFor: kind, name, ...(until !== undefined && { until }) });
    this.#waits.set(`${key} ${callId}`, item);
    if (kind === "approval") this.#asking.add(item);
  }

  #endWait({ callId, key }: Pick<Asked, "callId" | "key">, outcome: WaitOutcome, at: number): void {
    const { decision, timedOut, dropped } = outcome;
    const unasked = (): WaitItem | undefined => decision && this.rows.add({ kind: "approval", ...this.#call(callId) });
    const item = this.#waits.get(`${key} ${callId}`) ?? unasked();
    if (!item) return;
    this.#closeWait(`${key} ${callId}`, item, dropped ? "dropped" : timedOut ? "timed_out" : "answered", at);
    if (item.kind !== "approval" || dropped) return;
    const { approved = false, by, reason, args } = decision ?? {};
    Object.assign(item, { approved }, timedOut && { expired: true }, by && { by }, reason && { reason });
    if (args === undefined) return;
    item.changedArgs = args;
    if (approved && this.#calls.has(callId)) this.#calls.set(callId, { ...this.#call(callId), args });
  }

  #closeWait(key: string, item: WaitItem, end: WaitItem["end"], endedAt: number): void {
    Object.assign(item, { end, endedAt: Math.max(item.startedAt, endedAt) });
    this.#waits.delete(key);
    this.#asking.delete(item);
  }
}
