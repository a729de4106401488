// Runs a chat request, whatever its format: stored if it has a session or a key, and otherwise in memory.
import type { RunEvent } from "../../core/events.ts";
import { fingerprint } from "../../core/hash.ts";
import { canonicalJson } from "../../core/json.ts";
import { Refusal } from "../../core/refusal.ts";
import type { RunResult } from "../../core/run.ts";
import { subtractUsage } from "../../core/usage.ts";
import type { ChatOptions } from "../../runner/stored-types.ts";
import { HttpError, NO_RETRY } from "../errors.ts";
import type { Call } from "../route.ts";
import { finishIn } from "./ending.ts";

/** OpenAI's and Anthropic's clients say when they send a request again by themselves, as after a timeout. */
export const RETRY_COUNT = "x-stainless-retry-count";

type Hear = (event: RunEvent) => void;

/** The AI SDK sends a failed request again within this time, whatever the answer says, and does not mark the repeat. */
const UNMARKED_RETRY_MS = 60_000;

export const givenUp = (): HttpError => new HttpError(499, "aborted", "The request was given up.");

export function isStored({ sessionId, idempotencyKey }: ChatOptions): boolean {
  return (sessionId ?? idempotencyKey) !== undefined;
}

/** `stop` aborts when nobody wants the answer any more. The result's usage is this request's alone. */
export function runChat(call: Call, options: ChatOptions, stop: AbortSignal, hear: Hear): Promise<RunResult> {
  return (isStored(options) ? runStored : runUnstored)(call, options, stop, hear);
}

async function runUnstored(call: Call, options: ChatOptions, signal: AbortSignal, hear: Hear): Promise<RunResult> {
  const { isRetry, idempotencyKey, idempotencyBody, ownRunsOnly, tenant, ...run } = options;
  const { toolStarts, caller, body } = call;
  const hash = (): string => fingerprint(canonicalJson([caller.tenant, caller.name, body]), 64);
  const hasServerTools = run.inheritTools || run.agent !== undefined;
  const earlier = hasServerTools ? toolStarts.get(hash()) : undefined;
  const hasJustFailed = performance.now() - (earlier?.failedAt ?? -Infinity) < UNMARKED_RETRY_MS;
  if (earlier && (call.header(RETRY_COUNT) ? isRetry : hasJustFailed)) {
    const message =
      "An earlier try of this request started a tool, so it is not run again. Send an Idempotency-Key, with which a retry goes on with the first try or gets its answer.";
    throw new HttpError(409, "already_started", message, NO_RETRY);
  }
  let started: typeof earlier;
  const onEvent = (event: RunEvent): void => {
    if (event.type === "tool.start" && hasServerTools && !started) {
      started = {};
      toolStarts.set(hash(), started);
    }
    call.observe(event);
    hear(event);
  };
  const result = await call.capacity.hold(() =>
    call.runner.run({ ...run, tenant: tenant ?? undefined, signal, onEvent, ephemeral: true }),
  );
  if (started && !signal.aborted && !finishIn(result)) started.failedAt = performance.now();
  return result;
}

async function runStored(call: Call, options: ChatOptions, signal: AbortSignal, hear: Hear): Promise<RunResult> {
  const { runner } = call;
  const { runId, after, spent } = await runner.submitChat({ ...options, ...call.capacity.limit() });
  for await (const event of runner.runs.events(runId, { after, signal })) {
    hear(event);
    if (event.type === "run.end") return { ...event.result, usage: subtractUsage(event.result.usage, spent) };
  }
  if (!signal.aborted)
    throw new Refusal("draining", "The gateway is restarting. Send the request again for its answer.");
  // A client that sent a key can come back for the answer. A run that someone else began is theirs to stop.
  const isOwn = !options.ownRunsOnly || (await runner.runs.summary(runId))?.caller === options.caller;
  if (options.idempotencyKey === undefined && isOwn) await runner.runs.abort(runId);
  throw givenUp();
}
