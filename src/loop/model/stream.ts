import type { Failure, SplitContext } from "@keelson/policy";
import { pieceTokens } from "../../context/tokens.ts";
import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { sharedController } from "../../core/signals.ts";
import { callModel } from "../../providers/call.ts";
import { thinksUnasked } from "../../providers/families.ts";
import type { ModelRequest, Outcome, ResponseHeaders, StreamObserver } from "../../providers/types.ts";
import { outputLeft } from "../limits.ts";
import type { Run } from "../run.ts";
import { type Audience, Listener } from "./listener.ts";
import { repetitionOf } from "./reading.ts";
import type { Target } from "./target.ts";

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

interface Heard {
  outcome: Outcome | Failure | undefined;
  tokens: number;
  headers?: ResponseHeaders;
  /** The request was sent, and was given up before the provider had answered or refused it. */
  isAbandoned?: boolean;
}

/** Streams until the call ends, goes quiet for too long, or is cut short. */
export async function listen(run: Run, call: Call, context: SplitContext): Promise<Heard> {
  const { clock, signal } = run;
  const controller = controllerFor(run, call.target);
  const configuredMs = configuredIdleMs(run, call);
  const idleMs = configuredMs || IDLE_MS;
  let heardAt = clock.now();
  let tokens = 0;
  let over = false;
  let isSent = false;
  let headers: ResponseHeaders | undefined;
  let cancelCut: (() => void) | undefined;
  let cut = (): void => {};
  const affordable = outputLeft(run, call.target.facts.costOf) + TOKENS_TO_FINISH;

  const listener = new Listener(context, call.audience ?? NOBODY);
  const hear = (text: string): void => {
    heardAt = clock.now();
    tokens += pieceTokens(text || " ");
    // Not at once: the rest of the reply may have arrived already.
    if (tokens > affordable || listener.repeating) cancelCut ??= clock.after(0, cut);
  };
  const observer: StreamObserver = {
    signal: controller.signal,
    onText(text) {
      if (over) return;
      listener.text(text);
      hear(text);
    },
    onReasoning(text) {
      if (over) return;
      listener.reasoning(text);
      hear(text);
    },
    onProgress(args = "") {
      if (over) return;
      listener.arguments(args);
      hear(args);
    },
    onHeaders(given) {
      headers = given;
    },
  };
  const sending = new Promise<Heard["outcome"]>((resolve, reject) => {
    cut = () => resolve(listener.repeating ? repetitionOf(listener.repeating) : undefined);
    const onSend = (): void => {
      isSent = true;
    };
    send(run, call, observer, onSend).then(resolve, reject);
  });

  // Content only moves `heardAt`; the timer looks again when it fires, so a delta costs no timer.
  let result: Awaited<ReturnType<typeof race<Heard["outcome"]>>>;
  let patienceMs = idleMs;
  const leftMs = (): number => Math.min(heardAt + patienceMs, call.deadline) - clock.now();
  do {
    result = await race(sending, clock, Math.min(leftMs(), idleMs), signal);
    if (result !== "timeout") break;
    patienceMs = tokens === 0 && !configuredMs && isSlowToStart(call) ? SLOW_START_MS : idleMs;
  } while (leftMs() > 0);
  over = true;
  cancelCut?.();

  const outcome = typeof result === "object" ? result.value : undefined;
  if (outcome && "reply" in outcome) listener.end();
  else if (!outcome || listener.repeating) controller.abort();
  if (outcome) return { outcome, tokens, headers };
  if (result !== "timeout" || clock.now() >= call.deadline) return { outcome: undefined, tokens, isAbandoned: isSent };
  const awaited = call.target.key.refreshable && !call.request.key ? "token from the key function" : "content";
  const message = `No ${awaited} came for ${patienceMs / 1000} s.`;
  return { outcome: { reason: "idle_timeout", message, waitCanHelp: true }, tokens, isAbandoned: isSent };
}

/** A signal is costly to make, so one serves until it has fired. A user's adapter may leave listeners, and gets a new one. */
function controllerFor(run: Run, { model }: Target): AbortController {
  if (model.provider.adapter) return new AbortController();
  if (!run.attemptController || run.attemptController.signal.aborted) run.attemptController = sharedController();
  return run.attemptController;
}

async function send(
  run: Run,
  { target, request }: Call,
  observer: StreamObserver,
  onSend: () => void,
): Promise<Outcome | Failure> {
  try {
    request.key = await target.key.token();
  } catch (error) {
    return { reason: "auth", message: `The key function failed: ${messageOf(error)}`, waitCanHelp: true };
  }
  if (observer.signal.aborted || run.signal.aborted) return { error: { body: "The request was aborted." } };
  onSend();
  return callModel(request, observer, run.transport);
}

function configuredIdleMs(run: Run, { target: { model } }: Call): number | null {
  return run.session.state.run.request.timeouts?.idleMs ?? model.idleMs ?? run.timeouts.idleMs;
}

function isSlowToStart({ target: { model }, request }: Call): boolean {
  return model.provider.local || (request.thinking ?? "off") !== "off" || thinksUnasked(model);
}
