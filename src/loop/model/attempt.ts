import type { Failure, SplitContext } from "@keelson/policy";
import { textTokens } from "../../context/tokens.ts";
import { sleep } from "../../core/clock.ts";
import { preloadable } from "../../core/on-demand.ts";
import { NO_USAGE, promptTokens, type Usage } from "../../core/usage.ts";
import type { Outcome, Reply, ResponseHeaders } from "../../providers/types.ts";
import type { AttemptRecord } from "../../store/entries.ts";
import type { Admitted } from "../admission/admit.ts";
import { chargeParents } from "../limits.ts";
import type { Run } from "../run.ts";
import { cutIn } from "./cut-prompt.ts";
import { collapseIn, falseAnswerIn, type Reading, ReplyContext, separateReasoning } from "./reading.ts";
import { faultIn } from "./reply.ts";
import { type Call, listen } from "./stream.ts";
import { windowOf } from "./target.ts";

const loadClassifier = preloadable(() => import("./classify.ts"));

export type FailedAttempt = Call & { record: AttemptRecord; failure: Failure };

/** With neither a reply nor a failure, the attempt was cut short by an abort, its deadline or a limit on spending. */
export type Attempt = FailedAttempt | (Call & { record: AttemptRecord } & Partial<Reading>);

/** One call to a model. Never throws, and returns at once on abort even if the adapter does not. */
export async function attempt(run: Run, call: Call, admitted: Admitted): Promise<Attempt> {
  try {
    await admitted.begin();
    const { result, headers } = await exchange(run, call);
    const { record } = result;
    const failure = "failure" in result ? result.failure : undefined;
    // Before its reservation ends, which lets the parents' other children go on.
    chargeParents(run, record.usage, call.audience && "reply" in result ? 1 : 0);
    await admitted.settle({ record, failure, headers });
    return result;
  } catch (error) {
    await admitted.cancel();
    throw error;
  }
}

async function exchange(run: Run, call: Call): Promise<{ result: Attempt; headers: ResponseHeaders | undefined }> {
  const { target } = call;
  const startedAt = run.clock.now();
  const context = contextOf(run, call);
  const { outcome, tokens, headers, isAbandoned = false } = await listen(run, call, context);
  const reply = outcome && "reply" in outcome ? outcome.reply : undefined;
  const reported = outcome && "usage" in outcome ? outcome.usage : undefined;

  // A stream that broke off is billed although its usage never came, and so is the input of one that was given up.
  const output = reply ? replyTokens(reply) : Math.ceil(tokens);
  const estimated = !reported && (reply !== undefined || tokens > 0 || isAbandoned);
  const usage: Usage = Object.assign({}, NO_USAGE, estimated ? { input: target.promptTokens, output } : reported);
  if (reported && !reply) usage.output = Math.max(usage.output, output);
  const { costOf } = target.facts;
  if (costOf) usage.costUsd ??= costOf(usage);

  const record: AttemptRecord = {
    model: target.model.ref,
    key: target.key.id || undefined,
    startedAt,
    usage,
    estimated: estimated || undefined,
    contextTokens: promptTokens(usage) || target.promptTokens,
    contextWindow: windowOf(run, target.model),
  };
  const reading = reply && separateReasoning(reply, context);
  const failure = reading
    ? (cutOf(run, call, reported) ??
      collapseIn(reading.reply, context) ??
      faultIn(reading.reply) ??
      falseAnswerIn(reading.reply, call.request, context))
    : await failureOf(run, outcome);
  if (failure) {
    const message = run.settings.secrets.redact(failure.message);
    return { result: { ...call, record, failure: { ...failure, message } }, headers };
  }
  return { result: Object.assign({ record }, reading, call), headers };
}

/** Sits out a wait without holding a lane. Ends early on abort or at the deadline. */
export async function pause(run: Run, ms: number, deadline: number): Promise<void> {
  if (ms > 0) await run.idle(sleep(run.clock, Math.min(ms, deadline - run.clock.now()), run.signal));
}

function contextOf({ session: { state } }: Run, { target, request, audience }: Call): SplitContext {
  if (!audience) return {};
  const continues = state.run.cut && state.run.answer !== "";
  return new ReplyContext(request, continues ? state.run.answer : "", target.lessons.opensInReasoning);
}

function cutOf(
  { session: { state } }: Run,
  { target, request, audience }: Call,
  usage: Usage | undefined,
): Failure | undefined {
  // An earlier run may have had other tools and another system prompt.
  const anchor = audience && state.run.steps > 0 ? state.anchor : undefined;
  return usage && cutIn(request, { reported: promptTokens(usage), expected: target.promptTokens, anchor });
}

async function failureOf(run: Run, outcome: Outcome | Failure | undefined): Promise<Failure | undefined> {
  if (!outcome || "reply" in outcome) return undefined;
  return "error" in outcome ? (await loadClassifier()).classify(run, outcome.error) : outcome;
}

function replyTokens({ content }: Reply): number {
  return content.reduce((sum, part) => sum + textTokens(part.type === "toolCall" ? part.arguments : part.text), 0);
}
