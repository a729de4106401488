import { classifyProviderError, type Failure, type SplitContext } from "@keelson/policy";
import { pieceTokens, textTokens } from "../../context/tokens.ts";
import { race, sleep } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { NO_USAGE, promptTokens, type Usage } from "../../core/usage.ts";
import { callModel } from "../../providers/call.ts";
import { knownFacts, loadFacts } from "../../providers/catalogue/facts.ts";
import type { ModelRequest, Outcome, Reply, StreamObserver } from "../../providers/types.ts";
import type { AttemptRecord } from "../../store/entries.ts";
import { outputLeft } from "../limits.ts";
import type { Run } from "../run.ts";
import { cutIn } from "./cut-prompt.ts";
import { type Audience, Listener } from "./listener.ts";
import { collapseIn, falseAnswerIn, promptOf, type Reading, repetitionOf, separateReasoning } from "./reading.ts";
import { faultIn } from "./reply.ts";
import { type Target, windowOf } from "./target.ts";

const IDLE_MS = 120_000;
const SLOW_START_MS = 300_000;
const NOBODY: Audience = { delta() {}, takeBack() {} };
/** A reply may pass a limit by this many tokens, since one that is cut is paid for and of no use. */
const TOKENS_TO_FINISH = 2_000;

export interface Call {
  target: Target;
  request: ModelRequest;
  /** When to give up whatever is happening, on the run's clock. */
  deadline: number;
  /** Who hears the deltas. A request aside from the run's steps has none. */
  audience?: Audience;
}

export type FailedAttempt = Call & { record: AttemptRecord; failure: Failure };

/** With neither a reply nor a failure, the attempt was cut short by an abort, its deadline or a limit on spending. */
export type Attempt = FailedAttempt | (Call & { record: AttemptRecord } & Partial<Reading>);

type Heard = { outcome: Outcome | Failure | undefined; tokens: number };

/** One call to a model. Never throws, and returns at once on abort even if the adapter does not. */
export async function attempt(run: Run, call: Call): Promise<Attempt> {
  const { target } = call;
  const startedAt = run.clock.now();
  const context = contextOf(run, call);
  const { outcome, tokens } = await listen(run, call, context);
  const reply = outcome && "reply" in outcome ? outcome.reply : undefined;
  const reported = outcome && "usage" in outcome ? outcome.usage : undefined;

  // A stream that broke off is billed although its usage never came.
  const output = reply ? replyTokens(reply) : Math.ceil(tokens);
  const estimated = !reported && (reply !== undefined || tokens > 0);
  const usage: Usage = Object.assign({}, NO_USAGE, estimated ? { input: target.promptTokens, output } : reported);
  if (reported && !reply) usage.output = Math.max(usage.output, output);
  const { costOf } = await loadFacts(target.model);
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
    : failureOf(run, outcome);
  if (failure) {
    return { ...call, record, failure: { ...failure, message: run.settings.secrets.redact(failure.message) } };
  }
  return { record, ...reading, ...call };
}

/** Sits out a wait without holding a lane. Ends early on abort or at the deadline. */
export async function pause(run: Run, ms: number, deadline: number): Promise<void> {
  if (ms > 0) await run.idle(sleep(run.clock, Math.min(ms, deadline - run.clock.now()), run.signal));
}

function contextOf({ session: { state } }: Run, { target, request, audience }: Call): SplitContext {
  if (!audience) return {};
  const continues = state.run.cut && state.run.answer !== "";
  return {
    prompt: `${request.system ?? ""}\n${promptOf(request.messages)}`,
    before: continues ? state.run.answer : "",
    opensInReasoning: target.lessons.opensInReasoning,
  };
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

function failureOf(run: Run, outcome: Outcome | Failure | undefined): Failure | undefined {
  if (!outcome || "reply" in outcome) return undefined;
  if (!("error" in outcome)) return outcome;
  // Redacted before the classifier shortens it, which could leave half a key.
  const { body } = outcome.error;
  return classifyProviderError({
    now: run.session.wallClock.now(),
    ...outcome.error,
    body: typeof body === "string" ? run.settings.secrets.redact(body) : body,
  });
}

function replyTokens({ content }: Reply): number {
  return content.reduce((sum, part) => sum + textTokens(part.type === "toolCall" ? part.arguments : part.text), 0);
}

/** Streams until the call ends, goes quiet for too long, or is cut short. */
async function listen(run: Run, call: Call, context: SplitContext): Promise<Heard> {
  const { clock, signal } = run;
  const controller = controllerFor(run, call.target);
  const { idleMs, firstMs } = patienceFor(run, call);
  let quietUntil = clock.now() + firstMs;
  let tokens = 0;
  let over = false;
  const { costOf } = knownFacts(call.target.model);
  let cancelCut: (() => void) | undefined;
  let cut = (): void => {};
  const affordable = outputLeft(run, costOf) + TOKENS_TO_FINISH;

  const listener = new Listener(context, call.audience ?? NOBODY);
  const hear = (kind: "text" | "reasoning" | "arguments", text: string): void => {
    if (over) return;
    quietUntil = clock.now() + idleMs;
    tokens += pieceTokens(text || " ");
    listener[kind](text);
    // Not at once: the rest of the reply may have arrived already.
    if (tokens > affordable || listener.repeating) cancelCut ??= clock.after(0, cut);
  };
  const observer: StreamObserver = {
    signal: controller.signal,
    onText: (text) => hear("text", text),
    onReasoning: (text) => hear("reasoning", text),
    onProgress: (args = "") => hear("arguments", args),
  };
  const sending = new Promise<Heard["outcome"]>((resolve, reject) => {
    cut = () => resolve(listener.repeating ? repetitionOf(listener.repeating) : undefined);
    send(run, call, observer).then(resolve, reject);
  });

  // Content only moves `quietUntil`; the timer looks again when it fires, so a delta costs no timer.
  let result: Awaited<ReturnType<typeof race<Heard["outcome"]>>>;
  const leftMs = (): number => Math.min(quietUntil, call.deadline) - clock.now();
  do result = await race(sending, clock, Math.min(leftMs(), idleMs), signal);
  while (result === "timeout" && leftMs() > 0);
  over = true;
  cancelCut?.();

  const outcome = typeof result === "object" ? result.value : undefined;
  if (outcome && "reply" in outcome) listener.end();
  else if (!outcome || listener.repeating) controller.abort();
  if (outcome) return { outcome, tokens };
  if (result !== "timeout" || clock.now() >= call.deadline) return { outcome: undefined, tokens };
  const awaited = call.target.key.refreshable && !call.request.key ? "token from the key function" : "content";
  const message = `No ${awaited} came for ${(tokens > 0 ? idleMs : firstMs) / 1000} s.`;
  return { outcome: { reason: "idle_timeout", message, waitCanHelp: true }, tokens };
}

/** A signal is costly to make, so one serves until it has fired. A user's adapter may leave listeners, and gets a new one. */
function controllerFor(run: Run, { model }: Target): AbortController {
  if (model.provider.adapter) return new AbortController();
  if (!run.attemptController || run.attemptController.signal.aborted) run.attemptController = new AbortController();
  return run.attemptController;
}

async function send(run: Run, { target, request }: Call, observer: StreamObserver): Promise<Outcome | Failure> {
  try {
    request.key = await target.key.token();
  } catch (error) {
    return { reason: "auth", message: `The key function failed: ${messageOf(error)}`, waitCanHelp: true };
  }
  if (observer.signal.aborted || run.signal.aborted) return { error: { body: "The request was aborted." } };
  return callModel(request, observer, run.transport);
}

function patienceFor(run: Run, { target: { model, facts }, request }: Call): { idleMs: number; firstMs: number } {
  const configured = run.session.state.run.request.timeouts?.idleMs ?? model.idleMs ?? run.timeouts.idleMs;
  if (configured) return { idleMs: configured, firstMs: configured };
  const slowToStart = model.provider.local || facts.thinks || (request.thinking ?? "off") !== "off";
  return { idleMs: IDLE_MS, firstMs: slowToStart ? SLOW_START_MS : IDLE_MS };
}
