// A session's runs, and what each did.
import * as is from "../../config/shape.ts";
import { Refusal } from "../../core/refusal.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import {
  findItems,
  isFailedAttempt,
  isFailedCall,
  isForStep,
  itemAsOf,
  type Liveness,
  placesOf,
  runAsOf,
  wholeTextOf,
} from "../../runner/sessions/projection/queries.ts";
import type { RunTimeline, SessionOverview, TimelineItem } from "../../runner/types.ts";
import { notFound } from "../errors.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { PAGING, type Paging, pageOf } from "./paging.ts";
import type { ContextPoint, RunOutline, RunPage, TimelineView } from "./view-types.ts";

const CONTEXT_POINTS = 600;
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
      const { overview, liveness } = await look(call);
      const [runs, page] = pageOf(overview.runs, call.query);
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
      const { overview, liveness } = await look(call);
      const { runId, search, ...paging } = call.query;
      const run = runIn(overview, runId);
      const [items, page] = pageOf(run.items, paging);
      const standing = (item: TimelineItem): TimelineItem => itemAsOf(item, run, liveness);
      const outline = outlineOf(run, liveness);
      return json({
        run: outline,
        number: overview.runs.indexOf(run) + 1,
        items: items.map(standing),
        ...page,
        context: contextOf(run),
        failures: placesOf(run.items, isFailedAttempt),
        failedCalls: placesOf(run.items, (item) => isFailedCall(standing(item))),
        matches: search?.trim() ? findItems(run.items, search) : undefined,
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
  const { items, ...run } = runAsOf(stored, liveness);
  return { ...run, itemCount: items.length };
}

async function look(call: Call): Promise<{ overview: SessionOverview; liveness: Liveness }> {
  const overview = await call.runner.sessions.overview(call.id);
  if (!overview) throw notFound("session");
  return { overview, liveness: await livenessOf(call, overview) };
}

function runIn({ runs }: SessionOverview, wanted: string | undefined): RunTimeline {
  const run = runs.findLast(({ runId }) => runId === (wanted ?? runId));
  if (!run) throw new Refusal("not_found", "The session's journal has no such run.");
  return run;
}

function contextOf({ items, steps }: RunTimeline): ContextPoint[] {
  const stepsPerPoint = Math.max(1, Math.ceil(steps / CONTEXT_POINTS));
  const peaks = new Map<number, ContextPoint>();
  let spent = NO_USAGE;
  for (const [index, item] of items.entries()) {
    if ("usage" in item) spent = addUsage(spent, item.usage);
    if (!isForStep(item)) continue;
    const { step, endedAt: at, contextTokens: tokens, contextWindow: window, usage } = item;
    const slot = Math.floor((step - 1) / stepsPerPoint);
    const earlier = peaks.get(slot);
    const isPeak = !earlier || tokens * earlier.window >= earlier.tokens * window;
    const { costUsd } = spent;
    if (isPeak) peaks.set(slot, { step, item: index, at, tokens, window, cacheRead: usage.cacheRead, costUsd });
    else earlier.costUsd = costUsd;
  }
  return [...peaks.values()];
}
