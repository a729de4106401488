import { maxResultChars } from "../../context/tokens.ts";
import { KeelsonError } from "../../core/errors.ts";
import type { ToolProgress } from "../../core/events.ts";
import { clipMiddle } from "../../core/text.ts";
import type { DurableMethods, ToolContext, ToolHost } from "../../tools/types.ts";
import { windowOf } from "../model/target.ts";
import type { Run } from "../run.ts";
import type { OpenCall } from "../state/state.ts";
import { idempotencyKeyOf } from "../state/waits.ts";

const LONGEST_PROGRESS = 2000;

type SignalSource = { readonly signal: AbortSignal };

/** Keeps the run out of the tool's sight, while a tool that is an agent can still find its parent. */
class Host implements ToolHost {
  readonly maxResultChars: number;
  readonly outputs: ToolHost["outputs"];
  readonly secrets: ToolHost["secrets"];
  readonly permissions: ToolHost["permissions"];
  readonly trackProcess: ToolHost["trackProcess"];
  readonly #run: Run;
  readonly #source: SignalSource;

  constructor(run: Run, callId: string, source: SignalSource) {
    const { session, chain } = run;
    const model = chain.find(({ ref }) => ref === session.state.run.model) ?? chain[0];
    this.#run = run;
    this.#source = source;
    this.maxResultChars = maxResultChars(model ? windowOf(run, model) : 0);
    this.outputs = session.journal.outputs;
    this.secrets = run.settings.secrets;
    this.permissions = run.permissions;
    this.trackProcess = trackProcess.bind(undefined, run, callId);
  }

  static runOf(host: ToolHost): Run | undefined {
    return #run in host ? host.#run : undefined;
  }

  /** A signal is costly to make, and many tools never look at theirs. One getter serves all, so contexts share a shape. */
  static readonly lazySignal: PropertyDescriptor = {
    enumerable: true,
    configurable: true,
    get(this: { host: Host }): AbortSignal {
      return this.host.#source.signal;
    },
  };
}

export function toolContext(run: Run, open: OpenCall, source: SignalSource): ToolContext {
  const { state, id: sessionId } = run.session;
  const callId = open.call.id;
  const context: Omit<ToolContext & DurableMethods, "signal"> = {
    sessionId,
    runId: run.id,
    callId,
    idempotencyKey: idempotencyKeyOf(run.session.cacheKey, state, open),
    context: run.context,
    cwd: run.cwd,
    progress: (report) => reportProgress(run, open, report),
    host: new Host(run, callId, source),
    step: notDurable,
    sleep: notDurable,
    waitFor: notDurable,
  };
  return Object.defineProperty(context, "signal", Host.lazySignal) as ToolContext & DurableMethods;
}

function trackProcess(
  { session }: Run,
  callId: string,
  process: Parameters<ToolHost["trackProcess"]>[0],
): Promise<void> {
  session.record({ type: "tool.process", callId, process });
  return session.commit();
}

function notDurable(): never {
  throw new KeelsonError(
    "usage",
    "Only a durable tool can use `step`, `sleep` and `waitFor`. Give it `durable: true`.",
  );
}

function reportProgress(run: Run, { call, result }: OpenCall, report: string | ToolProgress): void {
  if (result || run.signal.aborted) return;
  const { message, done, total }: ToolProgress = typeof report === "string" ? { message: report } : report;
  run.emit({
    type: "tool.progress",
    callId: call.id,
    tool: call.name,
    ...(message && { message: clipMiddle(run.settings.secrets.redact(String(message)), LONGEST_PROGRESS) }),
    ...(Number.isFinite(done) && { done }),
    ...(Number.isFinite(total) && { total }),
  });
}

export function runOf({ host }: ToolContext): Run | undefined {
  return Host.runOf(host);
}
