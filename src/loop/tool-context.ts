import { maxResultChars } from "../context/tokens.ts";
import type { ToolContext, ToolHost } from "../tools/types.ts";
import type { Run } from "./run.ts";
import type { OpenCall } from "./state.ts";
import { windowOf } from "./target.ts";

/** Keeps the run out of the tool's sight, while a tool that is an agent can still find its parent. */
class Host implements ToolHost {
  readonly maxResultChars: number;
  readonly outputs: ToolHost["outputs"];
  readonly secrets: ToolHost["secrets"];
  readonly trackProcess: ToolHost["trackProcess"];
  readonly #run: Run;

  constructor(run: Run, callId: string) {
    const { session, chain } = run;
    const model = chain.find(({ ref }) => ref === session.state.run.model) ?? chain[0];
    this.#run = run;
    this.maxResultChars = maxResultChars(model ? windowOf(run, model) : 0);
    this.outputs = session.journal.outputs;
    this.secrets = run.settings.secrets;
    this.trackProcess = (process) => {
      session.record({ type: "tool.process", callId, process });
      return session.commit();
    };
  }

  static runOf(host: ToolHost): Run | undefined {
    return #run in host ? host.#run : undefined;
  }
}

export function toolContext(run: Run, open: OpenCall, source: { readonly signal: AbortSignal }): ToolContext {
  const { state, id: sessionId } = run.session;
  const callId = open.call.id;
  return {
    // A signal is costly to make, and many tools never look at theirs.
    get signal() {
      return source.signal;
    },
    sessionId,
    runId: run.id,
    callId,
    // Made from the call's place in the journal, since a provider may use one id twice.
    idempotencyKey: `${run.session.cacheKey.slice(0, 8)}-${run.id}-${state.run.steps}-${state.batch?.calls.indexOf(open)}`,
    context: run.context,
    cwd: run.cwd,
    host: new Host(run, callId),
  };
}

export function runOf({ host }: ToolContext): Run | undefined {
  return Host.runOf(host);
}
