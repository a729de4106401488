// One session, from its journal and its open jobs.
import { callsOf, type Message } from "../../core/messages.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { callRecordsOf } from "../../runner/sessions/projection/queries.ts";
import type { RunTimeline, SessionOverview, TimelineItem } from "../../runner/types.ts";
import { notFound } from "../errors.ts";
import type { Call } from "../route.ts";
import { type Paging, pageOf } from "./paging.ts";
import { livenessOf, outlineOf } from "./timeline.ts";
import type { SessionView } from "./view-types.ts";

const RUNS_SHOWN = 100;
const TROUBLES_SHOWN = 3;

export async function sessionView(call: Call<unknown, Paging>): Promise<SessionView> {
  const { id, runner, query } = call;
  const open = (await runner.runs.ofSession(id))?.open ?? [];
  const overview = await runner.sessions.overview(id);
  const openRuns = open.filter(({ steers }) => !steers);
  const [current] = openRuns;
  if (!overview && !current) throw notFound("session");
  const liveness = await livenessOf(call, overview);
  const { runs = [], messages: all = [], calls = [], steers = [], children = new Map() } = overview ?? {};
  const { acceptedAt: createdAt = 0, updatedAt = 0, tenant } = current ?? {};
  const unbegun = { createdAt, updatedAt, tenant, title: "", usage: NO_USAGE, runs: 0, status: "idle" } as const;
  const summary: SessionOverview["summary"] = overview?.summary ?? unbegun;
  const [messages, page] = pageOf(all, query);
  const callIds = new Set(messages.flatMap(callIdsIn));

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
    runCount: runs.length,
    messages,
    calls,
    undelivered: steers,
    children: Object.fromEntries([...callIds].flatMap((id) => (children.has(id) ? [[id, children.get(id)]] : []))),
    callRecords: Object.fromEntries(callRecordsOf(runs, callIds)),
    troubles: troublesOf(runs.at(-1)),
    ...page,
  };
}

function callIdsIn(message: Message): string[] {
  if (message.role === "toolResult") return [message.toolCallId];
  return message.role === "assistant" ? callsOf(message).map(({ id }) => id) : [];
}

function troublesOf(run: RunTimeline | undefined): TimelineItem[] {
  const troubles = run?.items.filter(({ kind }) => kind === "failure" || kind === "correction") ?? [];
  const last = run?.items.at(-1);
  return [...troubles.slice(-TROUBLES_SHOWN), ...(last?.kind === "wait" ? [last] : [])];
}
