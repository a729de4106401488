import { KeelsonError } from "../../core/errors.ts";
import type { CompactionReport } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import { type Message, textOf } from "../../core/messages.ts";
import { onDemand } from "../../core/on-demand.ts";
import { chargeLostCall, crashTimeOf } from "../../loop/admission/billing.ts";
import { loadRecovery, loadTools } from "../../loop/load.ts";
import { chooseTarget } from "../../loop/model/target.ts";
import type { Session } from "../../loop/state/session.ts";
import { createToolbox } from "../../loop/tools/toolbox.ts";
import { conversationOf } from "../../scheduler/journal.ts";
import { LanePlace } from "../../scheduler/lanes.ts";
import { mapSavedFiles, readWithFiles, saveFile } from "../../store/attachments.ts";
import { checkSessionId } from "../../store/ids.ts";
import { totalsOf } from "../../store/summary.ts";
import { assembleRun } from "../execution/assemble.ts";
import { titleOf } from "../execution/begin.ts";
import { resultOf } from "../execution/result.ts";
import type { Generation } from "../generation.ts";
import { redacted, repairHistory, withFreshIds } from "../inputs/history.ts";
import type { Sessions } from "../types.ts";
import { deleteWithChildren } from "./children.ts";

const loadOverview = onDemand(() => import("./overview.ts"));

const quiet = (): void => {};
const named = (sessionId: string): string => `session ${JSON.stringify(sessionId)}`;
const missing = (sessionId: string): KeelsonError =>
  new KeelsonError("usage", `There is no ${named(sessionId)}. List the sessions to see their ids.`);

export function sessionsOf(current: () => Generation, onDeleted: (sessionId: string) => Promise<void>): Sessions {
  const { store } = current();
  let overviews: Sessions["overview"] | undefined;

  /** Waits for the session like a run does. */
  async function holding<Value>(
    sessionId: string,
    given: AbortSignal | undefined,
    work: (session: Session, signal: AbortSignal) => Promise<Value>,
  ): Promise<Value> {
    checkSessionId(sessionId);
    const generation = current();
    generation.checkOpen();
    const signal = given ? AbortSignal.any([given, generation.closed]) : generation.closed;
    const session = await generation.openSession({ sessionId }, { signal, emit: quiet });
    try {
      const value = await work(session, signal);
      await session.commit();
      return value;
    } finally {
      await session.close();
    }
  }

  const read: Sessions["read"] = async (sessionId, { files } = {}) => {
    const stored = await (files ? readWithFiles(store, sessionId) : store.read(sessionId));
    return stored && { ...stored, messages: conversationOf(stored.entries, "as_it_stands") };
  };

  return {
    list: (options) => store.list(options),
    delete: (sessionId) => deleteWithChildren(store, sessionId, onDeleted),

    read,

    async overview(sessionId, isEnough) {
      overviews ??= (await loadOverview()).overviewsOf(store);
      return overviews(sessionId, isEnough);
    },

    async seed(sessionId, messages, { tenant } = {}) {
      const history = repairHistory(messages).map((message) => redacted(current().settings.secrets, message));
      await holding(sessionId, undefined, async (session) => {
        await (await loadTools()).closeOpenCalls(session);
        addHistory(session, history, session.state.totals.runs === 0 ? tenant : undefined);
      });
    },

    async fork(sessionId, copyId = newId("s", current().clock)) {
      const stored = await store.read(sessionId);
      if (!stored) throw missing(sessionId);
      await holding(copyId, undefined, async (copy) => {
        if (copy.state.messages.length > 0 || copy.state.run.id) {
          throw new KeelsonError("usage", `The ${named(copyId)} exists already. Fork to a new id.`);
        }
        const entries = await mapSavedFiles(store, sessionId, stored.entries, (file, bytes) =>
          saveFile(copy.journal.outputs, file, bytes),
        );
        addHistory(copy, conversationOf(entries, "closed"), stored.entries.map(totalsOf).findLast(Boolean)?.tenant);
        const compaction = stored.entries.findLast(
          (entry) => entry.type === "compaction" || "replacesHistory" in entry,
        );
        if (compaction?.type !== "compaction") return;
        const before = conversationOf(stored.entries.slice(0, stored.entries.indexOf(compaction)), "as_it_stands");
        copy.record({
          ...compaction,
          totals: undefined,
          keep: compaction.keep + copy.state.messages.length - before.length,
        });
      });
      return copyId;
    },

    compact: (sessionId, { signal } = {}) =>
      holding(sessionId, signal, (session, either) => compactNow(current(), session, either)),
  };
}

async function compactNow(generation: Generation, session: Session, signal: AbortSignal): Promise<CompactionReport> {
  const { run: stored, messages } = session.state;
  if (messages.length === 0 && !stored.id) throw missing(session.id);
  const hooks = generation.hooksFor(
    { sessionId: session.id, runId: stored.id, trigger: "manual", context: undefined, signal },
    quiet,
  );
  const place = new LanePlace(generation.lanes, signal);
  const run = assembleRun({
    generation,
    plan: { sessionId: session.id, live: {} },
    context: undefined,
    tenant: await generation.tenant(session.state.totals.tenant),
    session,
    hooks,
    toolbox: createToolbox([]),
    place,
    signal,
    emit: quiet,
  });
  // A crashed run is given its end, or the time since the crash would count as its own.
  const crashedAt = crashTimeOf(session);
  if (crashedAt !== undefined) {
    await chargeLostCall(run, crashedAt);
    const ending = {
      status: "aborted",
      reason: "shutdown",
      message: "The run's process ended. Resume it to go on.",
    } as const;
    session.record({
      type: "run.end",
      result: { ...resultOf(run, ending), durationMs: stored.elapsedMs },
      totals: session.state.totals,
    });
  }
  // The limits were those of the last run, and this is no part of it.
  run.limits = { maxSteps: null, maxTokens: null, maxCostUsd: null, maxDurationMs: null };
  return (await loadRecovery()).compact(run, await chooseTarget(run), "manual");
}

function addHistory(session: Session, history: readonly Message[], tenant?: string): void {
  const totals = { tenant, ...session.state.totals };
  const title = totals.title || titleOf(textOf(history.find(({ role }) => role === "user")?.content ?? []));
  for (const [index, message] of withFreshIds(history, session.callIds).entries()) {
    session.record({ type: "message", message, ...(index === history.length - 1 && { totals: { ...totals, title } }) });
  }
}
