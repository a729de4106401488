import * as is from "../../config/shape.ts";
import { Refusal } from "../../core/refusal.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import type { RunTimeline } from "../../runner/sessions/timeline.ts";
import type { StoredResume } from "../../runner/stored-types.ts";
import { outline } from "../../store/summary.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { admission, checkWithinSettings, runFields } from "../run-options.ts";
import type { ContextPoint, Page, RunSummary, SessionList, SessionView, TimelineView } from "./session-views.ts";

const LONGEST_PAGE = 1000;
const RUNS_SHOWN = 100;
const CONTEXT_POINTS = 600;

type Paging = { offset?: number; limit?: number };

const paging = { offset: is.integer(0), limit: is.about(`At most ${LONGEST_PAGE}.`, is.integer(0)) };
const noSuchSession = (): Refusal => new Refusal("not_found", "There is no such session.");

export const sessionRoutes: Route[] = [
  route<unknown, Paging & { search?: string }>({
    method: "GET",
    path: "/v1/sessions",
    summary: "List sessions, most recently changed first",
    query: is.object({ search: is.about("Found in the id or the title.", is.text), ...paging }),
    answers: { 200: "`{ sessions, nextOffset? }`" },
    async handle({ runner, query: { search, offset = 0, limit: asked = 100 } }) {
      const limit = Math.min(asked, LONGEST_PAGE);
      const found = await runner.sessions.list({ search, offset, limit: limit + 1 });
      const nextOffset = found.length > limit ? offset + limit : undefined;
      return json({ sessions: found.slice(0, limit), nextOffset } satisfies SessionList);
    },
  }),
  route<unknown, Paging>({
    method: "GET",
    path: "/v1/sessions/:id",
    summary: "Get a session's state, its runs and a page of its messages",
    query: is.object(paging),
    answers: { 200: "The session. Without `offset`, its last messages." },
    handle: async (call) => json(await sessionView(call)),
  }),
  route<unknown, Paging & { runId?: string }>({
    method: "GET",
    path: "/v1/sessions/:id/timeline",
    summary: "Get a page of a run's attempts, waits, tools and compactions",
    query: is.object({ runId: is.about("The last run by default.", is.text), ...paging }),
    answers: { 200: "`{ run, items, offset, total, context, failures, timeMs }`. Without `offset`, the last items." },
    async handle({ id, histories, query }) {
      const history = await histories.read(id);
      if (!history) throw noSuchSession();
      const run = history.runs.findLast(({ runId }) => runId === (query.runId ?? runId));
      if (!run) throw new Refusal("not_found", "The session's journal has no such run.");
      const [items, page] = pageOf(run.items, query);
      const failures = run.items.flatMap(({ kind }, index) => (kind === "failure" ? index : []));
      const overview = { context: contextOf(run), failures, timeMs: timeOf(run) };
      return json({ run: summaryOf(run), items, ...page, ...overview } satisfies TimelineView);
    },
  }),
  route<StoredResume>({
    method: "POST",
    path: "/v1/sessions/:id/resume",
    summary: "Go on with the session's last run, if it is blocked, aborted, paused or crashed",
    body: is.object({ ...runFields("model", "limits", "retries", "timeouts"), approvals: is.named(is.boolean) }),
    answers: { 202: "`{ runId, sessionId, status }`" },
    async handle({ id, body, runner, runs, isDraining }) {
      checkWithinSettings(body, runner.settings);
      return json(await runs.resumeSession(id, { ...body, ...admission({ runner, isDraining }) }), 202);
    },
  }),
];

async function sessionView(call: Call<unknown, Paging>): Promise<SessionView> {
  const { id, runner, query } = call;
  const openRuns = (await call.runs.ofSession(id))?.open.filter(({ steers }) => !steers) ?? [];
  const history = await call.histories.read(id);
  const [current] = openRuns;
  if (!history && !current) throw noSuchSession();
  const runs = history?.runs ?? [];
  const summary = { id, ...(history?.summary ?? { createdAt: Date.now(), ...outline([], Date.now()) }) };
  const [messages, page] = pageOf(history?.messages ?? [], query);

  let status: SessionView["status"] = summary.status;
  if (current && current.status !== "paused") status = current.status;
  // Only the store knows whether another process holds the session.
  else if (status === "running") {
    status = (await runner.sessions.list({ search: id })).find((session) => session.id === id)?.status ?? status;
  }
  return {
    ...summary,
    status,
    reason: status === summary.status ? summary.reason : undefined,
    currentRunId: current?.runId,
    openRuns,
    runs: runs.slice(-RUNS_SHOWN).map(summaryOf),
    runCount: runs.length,
    messages,
    ...page,
  };
}

function pageOf<Item>(all: readonly Item[], { offset: from, limit: asked = 200 }: Paging): [Item[], Page] {
  const limit = Math.min(asked, LONGEST_PAGE);
  const offset = from ?? Math.max(0, all.length - limit);
  return [all.slice(offset, offset + limit), { offset, total: all.length }];
}

function summaryOf({ items, ...run }: RunTimeline): RunSummary {
  return { ...run, itemCount: items.length };
}

function timeOf({ items }: RunTimeline): TimelineView["timeMs"] {
  const timeMs: TimelineView["timeMs"] = {};
  // Whatever spans a resume was not at work while the run was down, and how long it worked before is unknown.
  let resumedAt = Infinity;
  for (const { kind, startedAt, endedAt } of items.toReversed()) {
    if (kind === "resume") resumedAt = startedAt;
    else if (endedAt <= resumedAt) timeMs[kind] = (timeMs[kind] ?? 0) + endedAt - startedAt;
  }
  return timeMs;
}

function contextOf({ items, steps }: RunTimeline): ContextPoint[] {
  const stepsPerPoint = Math.ceil(steps / CONTEXT_POINTS);
  const peaks = new Map<number, ContextPoint>();
  let spent = NO_USAGE;
  for (const [index, item] of items.entries()) {
    if ("usage" in item) spent = addUsage(spent, item.usage);
    if (item.kind !== "reply") continue;
    const { step, endedAt: at, contextTokens: tokens, contextWindow: window, usage } = item;
    const slot = Math.floor((step - 1) / stepsPerPoint);
    if (tokens < (peaks.get(slot)?.tokens ?? 0)) continue;
    peaks.set(slot, { step, item: index, at, tokens, window, cacheRead: usage.cacheRead, costUsd: spent.costUsd });
  }
  return [...peaks.values()];
}
