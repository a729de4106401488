// The options that a config sets for every run and a run may set for itself.
import { KeelsonError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { Limits, RunRequest, Sampling, Timeouts } from "../core/run.ts";
import { Mistake } from "./mistake.ts";
import { unwrap } from "./pasted.ts";
import { retries } from "./retries-shape.ts";
import * as is from "./shape.ts";

export const modelRef = is.cleaned('a provider and a model, such as "openai/gpt-5"', (ref) => unwrap(ref) || undefined);
export const thinking = is.oneOf("off", "minimal", "low", "medium", "high", "xhigh", "max");

export const limits = is.object<Limits>(() => ({
  maxSteps: is.about("Model replies in one run.", is.orNull(is.integer(1))),
  maxTokens: is.about("Tokens in one run, failed attempts and summaries included.", is.orNull(is.integer(1))),
  maxCostUsd: is.about("Dollars in one run. Every model needs a known price.", is.orNull(is.number(0))),
  maxDurationMs: is.about("Time that one run may take.", is.orNull(is.integer(1))),
}));

export const timeouts = is.object<Timeouts>(() => ({
  idleMs: is.about(
    "How long a model may send no content. null is 2 minutes, or 5 for the first content of a thinking or local model.",
    is.orNull(is.integer(1)),
  ),
  toolMs: is.about("Time for one tool call.", is.integer(1)),
  compactionMs: is.about("Time for one compaction.", is.integer(1)),
  graceMs: is.about("Time for a tool or a stream to obey an abort.", is.integer(0)),
  approvalMs: is.about("Time after which an unanswered approval counts as denied.", is.orNull(is.integer(1))),
  storeMs: is.about(
    "Time to wait for a store that is full or away. null, which a gateway uses, has no end.",
    is.orNull(is.integer(0)),
  ),
}));

const namedTool = is.object<{ name: string }>(() => ({ name: is.text }), { required: ["name"] });
export const label = is.cleaned("text of 1 to 200 characters", (text) =>
  text && text.length <= 200 ? text : undefined,
);

export const runRequest = is.object<RunRequest>(() => ({
  model: modelRef,
  system: is.text,
  toolChoice: is.either(is.oneOf("auto", "none", "required"), namedTool, isObject),
  thinking,
  maxOutputTokens: is.integer(1),
  sampling: is.object<Sampling>(() => ({
    temperature: is.number(0),
    top_p: is.number(0),
    stop: is.list(is.text),
    seed: is.integer(-Number.MAX_SAFE_INTEGER),
    presence_penalty: is.number(-2),
    frequency_penalty: is.number(-2),
  })),
  outputSchema: is.anyObject,
  providerTools: is.about("By provider, tools that it runs itself.", is.named(is.list(is.anyObject))),
  limits,
  retries,
  timeouts,
  lane: label,
  trigger: is.oneOf("user", "manual", "cron", "heartbeat", "background"),
  cwd: is.text,
  inheritTools: is.boolean,
  memoryScope: label,
}));

/** Returns a checked copy, without the keys that are `undefined`. */
export function checkRunRequest(value: unknown): RunRequest {
  if (!isObject(value)) throw new KeelsonError("usage", "The options of a run must be an object.");
  try {
    return runRequest.read(value, [], is.asWritten) as RunRequest;
  } catch (error) {
    throw error instanceof Mistake ? new KeelsonError("usage", `The run option ${error.message}`) : error;
  }
}
