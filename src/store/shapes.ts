// What stored data must look like before anything relies on it. Fields that are not named here pass unchecked.
import { isObject } from "../core/json.ts";
import type { Message } from "../core/messages.ts";
import type { Entry } from "./entries.ts";
import type { HealthRecord } from "./types.ts";

type Check = (value: unknown) => boolean;

const text: Check = (value) => typeof value === "string";
const flag: Check = (value) => typeof value === "boolean";
const number: Check = Number.isFinite;
const count: Check = (value) => Number.isInteger(value) && (value as number) >= 0;

function optional(check: Check): Check {
  return (value) => value === undefined || check(value);
}

function either(...checks: Check[]): Check {
  return (value) => checks.some((check) => check(value));
}

function listOf(check: Check): Check {
  return (value) => Array.isArray(value) && value.every(check);
}

function shape(fields: Record<string, Check>): Check {
  const checks = Object.entries(fields);
  return (value) => isObject(value) && checks.every(([name, check]) => check(value[name]));
}

function taggedBy(tag: string, variants: Record<string, Check>): Check {
  const checks = new Map<unknown, Check>(Object.entries(variants));
  return (value) => isObject(value) && (checks.get(value[tag])?.(value) ?? false);
}

const file = shape({
  mimeType: text,
  name: text,
  size: optional(count),
  pages: optional(count),
  data: optional(text),
  url: optional(text),
  savedAs: optional(text),
});
const words = shape({ text, opaque: optional(isObject), file: optional(file), sources: optional(listOf(isObject)) });
const image = either(shape({ mimeType: text, data: text }), shape({ url: text }));
const toolCall = shape({ id: text, name: text, arguments: isObject, opaque: optional(isObject) });
const content = listOf(taggedBy("type", { text: words, image }));
const user = taggedBy("role", { user: shape({ content }) });
const assistant = taggedBy("role", {
  assistant: shape({ content: listOf(taggedBy("type", { text: words, reasoning: words, toolCall })) }),
});
const toolResult = taggedBy("role", { toolResult: shape({ toolCallId: text, toolName: text, content }) });
const message = either(user, assistant, toolResult);

function describeEntries(): Record<Entry["type"], Check> {
  const usage = shape({
    input: number,
    output: number,
    cacheRead: number,
    cacheWrite: number,
    costUsd: optional(number),
  });
  const totals = shape({ title: text, runs: count, usage });
  const attempt = shape({ model: text, startedAt: number, usage, contextTokens: number, contextWindow: number });
  const recovery = shape({ reason: text, action: text });
  const pendingCall = shape({ callId: text, tool: text });
  const request = shape({
    model: optional(text),
    system: optional(text),
    cwd: optional(text),
    limits: optional(isObject),
    retries: optional(isObject),
    timeouts: optional(isObject),
  });
  const result = shape({
    runId: text,
    status: text,
    text,
    usage,
    recoveries: listOf(recovery),
    pending: optional(listOf(pendingCall)),
  });

  const wait = shape({ callId: text, key: text, kind: text, name: text, until: optional(number) });
  const openCall = shape({
    call: toolCall,
    result: optional(toolResult),
    waits: optional(listOf(wait)),
    steps: optional(isObject),
  });
  const batch = shape({ calls: listOf(openCall), approvals: optional(listOf(pendingCall)) });

  const state = shape({
    messages: listOf(message),
    steers: listOf(user),
    totals,
    keys: isObject,
    portable: listOf(text),
    batch: optional(batch),
    deferred: optional(listOf(batch)),
    signalIds: optional(listOf(text)),
    run: shape({
      id: text,
      request,
      result: optional(result),
      steps: count,
      usage,
      recoveries: listOf(recovery),
      steerIds: listOf(text),
      guessedWindows: isObject,
      counters: shape({
        streak: isObject,
        trail: Array.isArray,
        avoid: isObject,
        guard: isObject,
        corrections: isObject,
      }),
    }),
  });

  return {
    "run.start": shape({ runId: text, request, totals }),
    "run.resume": shape({ changes: request, totals }),
    "run.end": shape({ result, totals }),
    message: shape({ message, totals: optional(totals) }),
    steer: shape({ message: user, id: optional(text) }),
    "steer.deliver": isObject,
    "steer.drop": isObject,
    delay: shape({ reason: text, model: text, waitMs: optional(number), startedAt: optional(number) }),
    reply: shape({ attempt, message: assistant, refused: optional(isObject) }),
    failure: shape({ attempt, failure: shape({ reason: text }), decision: recovery }),
    correction: shape({ recovery, message: user }),
    spend: shape({ purpose: text, attempt }),
    "gate.wait": shape({ cause: text, model: text, startedAt: number }),
    "gate.leave": shape({ model: text, nextModel: text, mayReturn: flag }),
    "spend.child": shape({ usage, steps: count }),
    "wait.start": shape({ wait }),
    "wait.end": shape({ callId: text, key: text, outcome: isObject }),
    "calls.defer": isObject,
    "step.start": shape({ callId: text, name: text, nth: count }),
    "step.end": shape({ callId: text, name: text, nth: count, outcome: isObject }),
    "tool.child": shape({ callId: text, sessionId: text }),
    "tool.suspend": shape({ callId: text }),
    "tool.undo": shape({ callId: text }),
    "approval.request": shape({ call: pendingCall }),
    "approval.decision": shape({ callId: text, approved: flag }),
    "tool.start": shape({ callId: text, replaySafe: optional(flag) }),
    "tool.process": shape({ callId: text, process: shape({ pid: count, started: text }) }),
    "tool.end": shape({ message: toolResult, signature: text }),
    "memory.flush": isObject,
    "images.retire": shape({ count }),
    compaction: shape({ messages: listOf(user), keep: count, tokensBefore: number, tokensAfter: number }),
    checkpoint: shape({ state, after: optional(count) }),
    damaged: shape({ message: text }),
  };
}

let entryChecks: Map<unknown, Check> | undefined;

/** Built at the first use, which a new session never comes to. */
function checkOfEntry(type: unknown): Check | undefined {
  entryChecks ??= new Map(Object.entries(describeEntries()));
  return entryChecks.get(type);
}

export function isMessage(value: unknown): value is Message {
  return message(value);
}

export function isEntry(value: unknown): value is Entry {
  return isObject(value) && number(value.at) && (checkOfEntry(value.type)?.(value) ?? false);
}

/** An entry of a type that a later release added. */
export function isUnknownEntry(value: unknown): boolean {
  return isObject(value) && typeof value.type === "string" && !checkOfEntry(value.type);
}

const healthRecord = taggedBy("kind", {
  cooldown: shape({ provider: text, reason: text, failures: number, since: number, until: number }),
  lessons: shape({
    provider: text,
    model: text,
    until: number,
    lessons: shape({
      contextWindow: optional(number),
      maxOutputTokens: optional(number),
      thinking: optional(isObject),
      parameters: optional(isObject),
    }),
  }),
});

export function isHealthRecord(value: unknown): value is HealthRecord {
  return healthRecord(value);
}
