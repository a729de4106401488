// One session, from its journal and its open jobs.
import type { Message } from "../../core/messages.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { type CallRecord, callIdsIn, callRecordOf, troublesIn } from "../../runner/sessions/projection/queries.ts";
import type { RunTimeline, SessionOverview, TimelineItem } from "../../runner/types.ts";
import { notFound } from "../errors.ts";
import type { Call } from "../route.ts";
import { holdsPage, type Paging, pageOf } from "./paging.ts";
import { livenessOf, outlineOf } from "./timeline.ts";
import type { SessionView } from "./view-types.ts";

const RUNS_SHOWN = 100;

export async function sessionView(call: Call<unknown, Paging>): Promise<SessionView> {
  const { id, runner, query } = call;
  const open = (await runner.runs.ofSession(id))?.open ?? [];
  const overview = await runner.sessions.overview(id, (tail) => canShow(tail, query));
  const openRuns = open.filter(({ steers }) => !steers);
  const [current] = openRuns;
  if (!overview && !current) throw notFound("session");
  const liveness = await livenessOf(call, overview);
  const {
    runs = [],
    messages: held = [],
    calls = [],
    steers = [],
    skipped = { runs: 0, messages: 0 },
  } = overview ?? {};
  const { acceptedAt: createdAt = 0, updatedAt = 0, tenant } = current ?? {};
  const unbegun = { createdAt, updatedAt, tenant, title: "", usage: NO_USAGE, runs: 0, status: "idle" } as const;
  const summary: SessionOverview["summary"] = overview?.summary ?? unbegun;
  const [messages, page] = pageOf(held, query, skipped.messages);

  const inJournal = liveness.isAtWork ? summary.status : "crashed";
  // A message may wait behind a pause that has no job, such as one from the command line.
  const isHeld = inJournal === "paused" && current?.prompt !== undefined;
  const status = current && current.status !== "paused" && !isHeld ? current.status : inJournal;
  return {
    id,
    ...summary,
    status,
    reason: status === summary.status ? summary.reason : undefined,
    currentRunId: current?.runId,
    openRuns,
    steers: open.filter(({ steers }) => steers),
    runs: runs.slice(-RUNS_SHOWN).map((run) => outlineOf(run, liveness)),
    runCount: skipped.runs + runs.length,
    messages,
    calls,
    undelivered: steers,
    ...aboutCalls(messages, overview),
    troubles: troublesOf(runs.at(-1)),
    ...page,
  };
}

function canShow({ runs, messages, skipped }: SessionOverview, paging: Paging): boolean {
  return holdsPage(messages, paging, skipped.messages) && holdsPage(runs, { limit: RUNS_SHOWN }, skipped.runs);
}

function aboutCalls(
  messages: readonly Message[],
  overview: SessionOverview | undefined,
): Pick<SessionView, "children" | "callRecords"> {
  const children = new Map<string, string>();
  const records = new Map<string, CallRecord>();
  for (const callId of new Set(messages.flatMap(callIdsIn))) {
    const items = overview?.callItems.get(callId) ?? [];
    if (items.length > 0) records.set(callId, callRecordOf(items));
    for (const item of items)
      if (item.kind === "tool" && item.childSessionId) children.set(callId, item.childSessionId);
  }
  return { children: Object.fromEntries(children), callRecords: Object.fromEntries(records) };
}

function troublesOf(run: RunTimeline | undefined): TimelineItem[] {
  const last = run?.items.at(-1);
  return [...(run ? troublesIn(run) : []), ...(last?.kind === "wait" ? [last] : [])];
}
