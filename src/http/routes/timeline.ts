// A session's runs, and what each did.
import * as is from "../../config/shape.ts";
import { Refusal } from "../../core/refusal.ts";
import { contextOf } from "../../runner/sessions/projection/plot.ts";
import {
  failedCallsIn,
  failuresIn,
  findItems,
  itemAsOf,
  type Liveness,
  runAsOf,
  skippedIn,
  wholeTextOf,
} from "../../runner/sessions/projection/queries.ts";
import type { RunTimeline, SessionOverview } from "../../runner/types.ts";
import { notFound } from "../errors.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { holdsPage, PAGING, type Paging, pageOf } from "./paging.ts";
import type { RunOutline, RunPage, TimelineView } from "./view-types.ts";

const RUN_ID = is.about("The last run by default.", is.text);

export const timelineRoutes: Route[] = [
  route<unknown, Paging>({
    method: "GET",
    path: "/v1/sessions/:id/runs",
    needs: ["read"],
    summary: "Get a page of a session's runs, oldest first",
    query: is.object(PAGING),
    answers: { 200: "`{ runs, offset, total }`. Without `offset`, the last runs." },
    async handle(call) {
      const { overview, liveness } = await look(call, ({ runs, skipped }) => holdsPage(runs, call.query, skipped.runs));
      const [runs, page] = pageOf(overview.runs, call.query, overview.skipped.runs);
      return json({ runs: runs.map((run) => outlineOf(run, liveness)), ...page } satisfies RunPage);
    },
  }),
  route<unknown, Paging & { runId?: string; search?: string }>({
    method: "GET",
    path: "/v1/sessions/:id/timeline",
    needs: ["read"],
    summary: "Get a page of a run's attempts, waits, tools and compactions",
    query: is.object({
      runId: RUN_ID,
      search: is.about("`matches` gives the places of the items that hold all of these words.", is.text),
      ...PAGING,
    }),
    answers: {
      200: "`{ run, number, items, offset, total, context, failures, failedCalls, matches?, timeMs }`. Without `offset`, the last items.",
    },
    async handle(call) {
      const { runId, search = "", ...paging } = call.query;
      const isSearch = search.trim() !== "";
      const { overview, liveness } = await look(call, (tail) => canShow(findRun(tail, runId), paging, isSearch));
      const run = runIn(overview, runId);
      const [items, page] = pageOf(run.items, paging, skippedIn(run));
      const outline = outlineOf(run, liveness);
      return json({
        run: outline,
        number: overview.skipped.runs + overview.runs.indexOf(run) + 1,
        items: items.map((item) => itemAsOf(item, run, liveness)),
        ...page,
        context: contextOf(run),
        failures: failuresIn(run),
        failedCalls: failedCallsIn(run, liveness),
        matches: isSearch ? findItems(run, search) : undefined,
        timeMs: outline.timeMs,
      } satisfies TimelineView);
    },
  }),
  route<unknown, { runId?: string; item: number }>({
    method: "GET",
    path: "/v1/sessions/:id/timeline/text",
    needs: ["read"],
    summary: "Get the whole text of an item that the timeline has clipped",
    query: is.object({ runId: RUN_ID, item: is.about("Its place in the run, from 0.", is.integer(0)) }),
    answers: { 200: "`{ text }`" },
    async handle(call) {
      const { runId, item: index = 0 } = call.query;
      const item = runIn((await look(call)).overview, runId).items[index];
      if (!item) throw new Refusal("not_found", "The run has no such item.");
      return json({ text: wholeTextOf(item) });
    },
  }),
];

/** Only the store knows whether some process holds a session whose last run has no end. */
export async function livenessOf({ id, runner }: Call, overview: SessionOverview | undefined): Promise<Liveness> {
  const listed = overview?.summary.status === "running" ? await runner.sessions.list({ ids: [id] }) : [];
  return { isAtWork: listed.find((session) => session.id === id)?.status !== "crashed", now: Date.now() };
}

export function outlineOf(stored: RunTimeline, liveness: Liveness): RunOutline {
  const { items, earlier, ...run } = runAsOf(stored, liveness);
  return { ...run, itemCount: skippedIn(stored) + items.length };
}

async function look(
  call: Call,
  isEnough?: (tail: SessionOverview) => boolean,
): Promise<{ overview: SessionOverview; liveness: Liveness }> {
  const overview = await call.runner.sessions.overview(call.id, isEnough);
  if (!overview) throw notFound("session");
  return { overview, liveness: await livenessOf(call, overview) };
}

function findRun({ runs }: SessionOverview, wanted: string | undefined): RunTimeline | undefined {
  return runs.findLast(({ runId }) => runId === (wanted ?? runId));
}

function runIn(overview: SessionOverview, wanted: string | undefined): RunTimeline {
  const run = findRun(overview, wanted);
  if (!run) throw new Refusal("not_found", "The session's journal has no such run.");
  return run;
}

/** A search needs whole texts, which a bookmark does not keep. */
function canShow(run: RunTimeline | undefined, paging: Paging, isSearch: boolean): boolean {
  if (!run || isSearch) return false;
  return !run.earlier || (run.earlier.plot !== undefined && holdsPage(run.items, paging, run.earlier.count));
}
