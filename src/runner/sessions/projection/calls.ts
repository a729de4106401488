// Follows a run's calls: their starts, durable steps, waits, children and results.
import { type AssistantMessage, callsOf, textOf } from "../../../core/messages.ts";
import type { Entry, EntryOf, WaitOutcome, WaitRecord } from "../../../store/entries.ts";
import type { Call, CallItems, ItemOf, TimelineItem } from "./items.ts";
import type { Rows } from "./rows.ts";
import { setText } from "./texts.ts";

type WaitItem = ItemOf<"approval" | "call_wait">;
type Asked = Pick<WaitRecord, "callId" | "key" | "kind" | "name" | "args" | "until">;

/** By call id, and only of calls that have no result. */
export interface OpenCalls {
  calls: Map<string, Call>;
  latest: Map<string, ItemOf<"tool">>;
  running: Map<string, ItemOf<"tool">>;
  steps: Map<string, ItemOf<"tool_step">>;
  waits: Map<string, WaitItem>;
  /** The approvals that a person may be deciding while the process stays. */
  asking: Set<WaitItem>;
}

export function noOpenCalls(): OpenCalls {
  return {
    calls: new Map(),
    latest: new Map(),
    running: new Map(),
    steps: new Map(),
    waits: new Map(),
    asking: new Set(),
  };
}

export class CallReader {
  constructor(
    private readonly rows: Rows,
    private readonly open: OpenCalls,
    private readonly callItems: CallItems,
  ) {}

  /** The items that the run's time goes to at present. */
  get atWork(): TimelineItem[] {
    return [...(this.open.running.size > 0 ? this.open.running.values() : this.open.asking)];
  }

  expect(reply: AssistantMessage): void {
    this.open.asking.clear();
    for (const { id, name, arguments: args } of callsOf(reply)) {
      this.open.calls.set(id, { callId: id, tool: name, args });
      // An id that a compaction took out of the history may be used again.
      this.callItems.set(id, []);
    }
  }

  /** The process no longer has the run, as of `at`. */
  stop(at: number): void {
    for (const item of [...this.open.running.values(), ...this.open.steps.values()]) {
      Object.assign(item, { outcome: "cut_off", endedAt: at });
    }
    for (const held of [this.open.running, this.open.steps, this.open.asking]) held.clear();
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
      Object.assign(this.open.latest.get(entry.callId) ?? {}, { childSessionId: entry.sessionId });
    } else if (entry.type === "tool.suspend") {
      Object.assign(this.open.running.get(entry.callId) ?? {}, { outcome: "suspended", endedAt: at });
      this.open.running.delete(entry.callId);
    } else if (entry.type === "approval.request") {
      this.#startWait({ ...entry.call, key: "approval", kind: "approval", name: entry.call.tool });
    } else if (entry.type === "approval.decision") {
      const { callId, approved, expired } = entry;
      this.#endWait({ callId, key: "approval" }, { decision: { approved }, ...(expired && { timedOut: true }) }, at);
    }
  }

  #call(callId: string, tool = "unknown"): Call {
    return this.open.calls.get(callId) ?? { callId, tool, args: {} };
  }

  #list<Item extends ItemOf<"tool" | "approval">>(item: Item): Item {
    const items = this.callItems.get(item.callId);
    if (items) items.push(item);
    else this.callItems.set(item.callId, [item]);
    return item;
  }

  #defer(): void {
    this.open.asking.clear();
    for (const call of this.open.calls.values()) call.deferred = true;
  }

  #start({ callId }: EntryOf<"tool.start">): void {
    const { childSessionId } = this.open.latest.get(callId) ?? {};
    const item = this.#list(this.rows.add({ kind: "tool", ...this.#call(callId), outcome: "open", text: "" }));
    if (childSessionId) item.childSessionId = childSessionId;
    this.open.latest.set(callId, item);
    this.open.running.set(callId, item);
  }

  #end({ message, at }: EntryOf<"tool.end">): void {
    const { toolCallId: callId, toolName, isError } = message;
    const text = textOf(message.content);
    const latest = this.open.latest.get(callId);
    if (latest?.outcome === "open") Object.assign(latest, { outcome: isError ? "error" : "ok", endedAt: at });
    if (latest && latest.outcome !== "suspended") setText(latest, text);
    else {
      const isExternal = this.open.waits.has(`external ${callId}`);
      const outcome = !isError ? "ok" : latest || isExternal ? "error" : "not_run";
      this.#list(this.rows.add({ kind: "tool", ...this.#call(callId, toolName), outcome, text: "" }, text));
    }
    for (const calls of [this.open.calls, this.open.latest, this.open.running]) calls.delete(callId);
    const isOwn = (item: { callId: string }): boolean => `${item.callId}/`.startsWith(`${callId}/`);
    for (const [key, wait] of this.open.waits) if (isOwn(wait)) this.#closeWait(key, wait, "dropped", at);
    for (const [key, step] of this.open.steps) {
      if (isOwn(step) && this.open.steps.delete(key)) Object.assign(step, { outcome: "cut_off", endedAt: at });
    }
  }

  #readStep(entry: EntryOf<"step.start" | "step.end">): void {
    const { callId, name, nth, at } = entry;
    const key = `${nth} ${callId} ${name}`;
    const step =
      this.open.steps.get(key) ?? this.rows.add({ kind: "tool_step", callId, name, outcome: "open", text: "" });
    this.open.steps.set(key, step);
    if (entry.type === "step.start") return;
    const { value, error } = entry.outcome;
    Object.assign(step, { outcome: error ? "error" : "ok", endedAt: at });
    setText(step, error?.message ?? JSON.stringify(value) ?? "");
    this.open.steps.delete(key);
  }

  #startWait({ callId, key, kind, name, args, until }: Asked): void {
    // A child's waits are copied to its parent again each time that it pauses.
    if (this.open.waits.has(`${key} ${callId}`)) return;
    const item: WaitItem =
      kind === "approval"
        ? this.#list(this.rows.add({ kind, callId, tool: name, args }))
        : this.rows.add({ kind: "call_wait", callId, waitsFor: kind, name, ...(until !== undefined && { until }) });
    this.open.waits.set(`${key} ${callId}`, item);
    if (kind === "approval") this.open.asking.add(item);
  }

  #endWait({ callId, key }: Pick<Asked, "callId" | "key">, outcome: WaitOutcome, at: number): void {
    const { decision, timedOut, dropped } = outcome;
    const unasked = (): WaitItem | undefined =>
      decision && this.#list(this.rows.add({ kind: "approval", ...this.#call(callId) }));
    const item = this.open.waits.get(`${key} ${callId}`) ?? unasked();
    if (!item) return;
    this.#closeWait(`${key} ${callId}`, item, dropped ? "dropped" : timedOut ? "timed_out" : "answered", at);
    if (item.kind !== "approval" || dropped) return;
    const { approved = false, by, reason, args } = decision ?? {};
    Object.assign(item, { approved }, timedOut && { expired: true }, by && { by }, reason && { reason });
    if (args === undefined) return;
    item.changedArgs = args;
    if (approved && this.open.calls.has(callId)) this.open.calls.set(callId, { ...this.#call(callId), args });
  }

  #closeWait(key: string, item: WaitItem, end: WaitItem["end"], endedAt: number): void {
    Object.assign(item, { end, endedAt: Math.max(item.startedAt, endedAt) });
    this.open.waits.delete(key);
    this.open.asking.delete(item);
  }
}
