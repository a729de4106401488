// The runner's methods for stored runs. What is behind them is loaded on first use.

import { checkRunRequest } from "../config/run-shape.ts";
import type { Log } from "../core/log.ts";
import { textOf } from "../core/messages.ts";
import { onDemand } from "../core/on-demand.ts";
import { sharedController } from "../core/signals.ts";
import type { Context } from "../scheduler/stored/context.ts";
import type { ResumeChanges } from "../scheduler/stored/control.ts";
import type { Connection } from "../scheduler/stored/index.ts";
import type { RunView } from "../scheduler/stored/types.ts";
import { checkSessionId } from "../store/ids.ts";
import type { Generation } from "./generation.ts";
import { readMessages } from "./inputs/history.ts";
import { misuse, promptContent, readApprovals } from "./inputs/options.ts";
import { checkKey, readResults, readSignal, readSubmission } from "./inputs/submission.ts";
import type { Runner } from "./runner.ts";
import type { StoredResume, StoredRun, StoredRuns } from "./stored-types.ts";

const loadService = onDemand(() => import("../scheduler/stored/index.ts"));
const loadHost = onDemand(() => import("./stored-host.ts"));

type Service = typeof import("../scheduler/stored/index.ts");
type Use = <Value>(work: (service: Service, context: Context) => Promise<Value> | Value) => Promise<Value>;

export interface StoredSide extends Pick<Runner, "submit" | "submitChat" | "signal" | "work" | "runs"> {
  /** Tidies the inbox after a session's deletion, unless another process has that to itself. */
  forget(sessionId: string): Promise<void>;
  /** Takes no more work, and resolves when the runs under way have ended or been handed over. */
  stopWorking(): Promise<unknown>;
  close(): Promise<void>;
}

export function storedSide(
  current: () => Generation,
  log: Log,
  deleteSession: (id: string) => Promise<boolean>,
): StoredSide {
  const stopping = sharedController();
  let connecting: Promise<[Service, Connection]> | undefined;
  let working: Promise<{ stopped: Promise<unknown> }> | undefined;
  let isClosed = false;

  function connect(): Promise<[Service, Connection]> {
    if (isClosed) current().checkOpen();
    connecting ??= Promise.all([loadService(), loadHost()])
      .then(
        async ([service, { hostOf }]): Promise<[Service, Connection]> => [
          service,
          await service.connect(hostOf(current, log, deleteSession)),
        ],
      )
      .catch((error: unknown) => {
        connecting = undefined;
        throw error;
      });
    return connecting;
  }

  const use: Use = async (work) => {
    const [service, { context, listen }] = await connect();
    await listen();
    return work(service, context);
  };

  return {
    runs: storedRuns(use),
    async submit(options: Parameters<typeof readSubmission>[0]) {
      const submission = readSubmission(options);
      return use((service, context) => service.submit(context, submission));
    },
    async submitChat({ isRetry = false, history = [], ...options }) {
      // The history is repaired only when it is used, since its tool results may answer calls that the session has.
      const { input, ...rest } = readSubmission({ ...options, history: [{ role: "user", content: "." }] });
      const submission = { ...rest, isRetry, input: { ...input, history: readMessages(history) } };
      return use((service, context) => service.submitChat(context, submission));
    },
    async signal(given) {
      const signal = readSignal(given);
      const [service, { context }] = await connect();
      return service.sendSignal(context, signal);
    },
    async work() {
      current().checkOpen();
      working ??= connect().then(([service, { context }]) => service.startWorker(context, stopping.signal));
      await working.catch((error: unknown) => {
        working = undefined;
        throw error;
      });
    },
    async forget(sessionId) {
      // Signals would be left for good. Anything else is tidied when it is next read.
      const hasSignals =
        !connecting &&
        (
          await current()
            .store.signals?.(sessionId)
            .catch(() => [])
        )?.length;
      const [service, connection] = (await (hasSignals ? connect() : connecting)?.catch(() => undefined)) ?? [];
      if (connection) await service?.forgetSession(connection.context, sessionId);
    },
    async stopWorking() {
      stopping.abort();
      return (await working?.catch(() => undefined))?.stopped;
    },
    async close() {
      isClosed = true;
      await (await connecting?.catch(() => undefined))?.[1].close();
    },
  };
}

function storedRuns(use: Use): StoredRuns {
  const narrowed = <Output>(view: Promise<RunView>): Promise<StoredRun<Output>> => view as Promise<StoredRun<Output>>;
  return {
    get: async <Output>(runId: string, { waitMs = 0, signal }: { waitMs?: number; signal?: AbortSignal } = {}) => {
      checkCount("waitMs", waitMs);
      return use(async (service, context) => {
        const view =
          waitMs > 0
            ? service.awaitResult(context, runId, waitMs, signal)
            : (await service.seeRun(context, runId))?.view;
        return view as StoredRun<Output> | undefined;
      });
    },
    summary: (runId) =>
      use(async (service, context) => {
        const seen = await service.glanceAtRun(context, runId);
        return seen && service.summaryOf(seen);
      }),
    async *events(runId, options = {}) {
      checkCount("after", options.after ?? 0);
      yield* await use((service, context) => service.followEvents(context, runId, options));
    },
    observe: (listener) => use((_, { feed }) => feed.listen(listener)),
    async list({ offset = 0, limit = 100, ...filter } = {}) {
      checkCount("offset", offset);
      checkCount("limit", limit);
      const page = { offset: Math.floor(offset), limit: Math.min(Math.floor(limit), Number.MAX_SAFE_INTEGER) };
      return use((service, context) => service.listRuns(context, { ...filter, ...page }));
    },
    async ofSession(sessionId) {
      checkSessionId(sessionId);
      return use((service, context) => service.sessionRuns(context, sessionId));
    },
    depth: () => use((_, { inbox }) => inbox.depth()),
    decide: (runId, given) => narrowed(use((service, context) => service.decide(context, runId, readApprovals(given)))),
    decideAll: (runId, given) => narrowed(use((service, context) => service.decide(context, runId, [given]))),
    answer: (runId, given) => narrowed(use((service, context) => service.answer(context, runId, readResults(given)))),
    async steer(runId, text, options = {}) {
      const prompt = textOf(promptContent(text));
      checkKey(options.idempotencyKey);
      const view = use((service, context) => service.steer(context, runId, prompt, options));
      return view as Promise<StoredRun & { messageId: string }>;
    },
    abort: (runId) => narrowed(use((service, context) => service.abort(context, runId))),
    withdraw: (messageId) => narrowed(use((service, context) => service.withdraw(context, messageId))),
    resume: (runId, changes) => use((service, context) => service.resume(context, runId, readChanges(changes))),
    async resumeSession(sessionId, changes) {
      checkSessionId(sessionId);
      return use((service, context) => service.resumeSession(context, sessionId, readChanges(changes)));
    },
  };
}

function readChanges({ approvals, maxQueued, ...changes }: StoredResume = {}): ResumeChanges {
  return { ...checkRunRequest(changes), maxQueued, ...(approvals && { approvals: readApprovals(approvals) }) };
}

function checkCount(name: string, value: unknown): void {
  if (typeof value !== "number" || !(value >= 0)) throw misuse(`\`${name}\` must be a number, 0 or more.`);
}
