// A transcript as journal entries. A job that was left half done becomes a run with no end, as after a crash.
import { replacementFor } from "../../context/plan.ts";
import { estimatePrompt } from "../../context/tokens.ts";
import type { JsonObject } from "../../core/json.ts";
import { callsOf, type Message, textOf, type UserMessage } from "../../core/messages.ts";
import type { Secrets } from "../../core/secrets.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import { instruction, TO_MODEL } from "../../loop/instructions.ts";
import { titleOf } from "../../runner/execution/begin.ts";
import { repairHistory, withFreshIds } from "../../runner/inputs/history.ts";
import type { Entry } from "../../store/entries.ts";
import { positiveAt, valueAt, wordAt } from "../fields.ts";
import { messageFrom, usageOf } from "./messages.ts";
import type { Transcript } from "./transcript.ts";

const RUN_ID = "r_openclaw";

export interface Journal {
  cwd: string | undefined;
  createdAt: number;
  entries: Entry[];
  messages: number;
  resumable: boolean;
}

interface PlacedMessage {
  message: Message;
  /** The place in the transcript's path of the record that it came from. */
  position: number;
}

export function journalOf({ header, path }: Transcript, secrets: Secrets): Journal {
  const cwd = wordAt(header, "cwd");
  const createdAt = timeOf(header) ?? timeOf(path[0]) ?? 0;
  const placed = placedMessagesOf(path, secrets);
  const isPrompt = ({ position }: PlacedMessage): boolean => valueAt(path[position], "message", "role") === "user";
  const answered = placed.findLastIndex(({ message }) => message.role === "assistant" && callsOf(message).length === 0);
  const open = placed.slice(answered + 1).filter(isPrompt);
  const requests = open.map(({ message }) => Object.assign(message as UserMessage, { runId: RUN_ID }));

  const title = titleOf(textOf(placed.find(isPrompt)?.message.content ?? []));
  const totals = { title, runs: open.length > 0 ? 1 : 0, usage: path.map(usageOf).reduce(addUsage, NO_USAGE) };
  const entries: Entry[] = [];
  let at = createdAt;
  for (const each of placed) {
    at = Math.max(at, timeOf(path[each.position]) ?? at);
    if (each === open[0]) entries.push({ type: "run.start", runId: RUN_ID, request: { cwd }, totals, at });
    const endsSeed = open.length === 0 && each === placed.at(-1);
    entries.push({ type: "message", message: each.message, ...(endsSeed && { totals }), at });
  }
  entries.push(...compactionOf(path, placed, requests, secrets, at));
  return { cwd, createdAt, entries, messages: placed.length, resumable: open.length > 0 };
}

function timeOf(record: JsonObject | undefined): number | undefined {
  return positiveAt(record, "timestamp") ?? (Date.parse(wordAt(record, "timestamp") ?? "") || undefined);
}

/** A history that a strict provider accepts. OpenClaw does not record that a call started, so one with no result may have. */
function placedMessagesOf(path: JsonObject[], secrets: Secrets): PlacedMessage[] {
  const called = new Set<string>();
  const marked = path.flatMap((record, position) => {
    let message = messageFrom(record);
    if (message?.role === "assistant") for (const { id } of callsOf(message)) called.add(id);
    if (message?.role === "toolResult" && !called.has(message.toolCallId)) {
      message = instruction(TO_MODEL.lostCall(message.toolName, textOf(message.content)));
    }
    return message ? { ...(JSON.parse(secrets.redact(JSON.stringify(message))) as Message), position } : [];
  });
  // Some servers number their calls afresh in each reply, so ids are made unique before results are paired by them.
  const repaired: (Message & { position?: number })[] = repairHistory(withFreshIds(marked, new Set()));
  let latest = 0;
  return repaired.map(({ position, ...message }) => {
    latest = position ?? latest;
    return { message, position: latest };
  });
}

/** The latest summary stands for all before it. The older messages stay in the journal, as with Keelson's own. */
function compactionOf(
  path: JsonObject[],
  placed: PlacedMessage[],
  requests: UserMessage[],
  secrets: Secrets,
  at: number,
): Entry[] {
  const record = path.findLast((each) => each.type === "compaction" && wordAt(each, "summary"));
  if (!record) return [];
  const firstKept = path.findIndex((each) => each.id === record.firstKeptEntryId || each === record);
  // A result is never parted from its call.
  const reached = placed.findIndex(({ position }) => position >= firstKept);
  const cut =
    reached < 0
      ? placed.length
      : placed.findLastIndex(({ message }, index) => index <= reached && message.role !== "toolResult");

  const history = placed.map(({ message }) => message);
  const plan = { old: history.slice(0, cut), requests, keep: history.length - cut, reducibleTokens: 0 };
  const messages = replacementFor(plan, secrets.redact(String(record.summary).toWellFormed()), false);
  const tokensAfter = estimatePrompt([...messages, ...history.slice(cut)], undefined, 0);
  const tokens = { tokensBefore: positiveAt(record, "tokensBefore") ?? tokensAfter, tokensAfter };
  return [
    { type: "compaction", cause: "manual", method: "summary", startedAt: at, messages, keep: plan.keep, ...tokens, at },
  ];
}
