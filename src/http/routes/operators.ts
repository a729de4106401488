// What a page for people needs beyond runs and sessions: who is looking, and what waits for them.
import * as is from "../../config/shape.ts";
import { PERMISSIONS } from "../../core/callers.ts";
import type { SessionSummary } from "../../store/types.ts";
import { may, visibleTenant } from "../access.ts";
import { modelsOf } from "../models.ts";
import { type Call, json, type Route, route } from "../route.ts";
import { agentsOf } from "../run-options.ts";
import { listPage, PAGING, type Paging } from "./paging.ts";
import type { CallerView, WaitList } from "./view-types.ts";

/** Sessions that are read at once. It leaves most of a database's connections to the runs. */
const READ_TOGETHER = 4;

export const operatorRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/me",
    needs: () => [],
    summary: "Say who the caller is, and what it may do and choose",
    answers: { 200: "`{ name, tenant?, can, agents, needsAgent, models, maxBodyBytes }`" },
    async handle(call) {
      const { caller, runner } = call;
      const mayRun = may(caller, "run");
      return json({
        name: caller.name,
        tenant: caller.tenant,
        can: PERMISSIONS.filter((permission) => may(caller, permission)),
        agents: mayRun ? agentsOf(call) : [],
        needsAgent: caller.agents !== undefined,
        models: mayRun && !caller.agents ? modelsOf(runner.settings) : [],
        maxBodyBytes: runner.settings.gateway.maxBodyBytes,
      } satisfies CallerView);
    },
  }),
  route<unknown, Paging & { tenant?: string }>({
    method: "GET",
    path: "/v1/waits",
    needs: ["read"],
    summary: "List the paused runs of all sessions, stored or not, with what each waits for",
    query: is.object({ tenant: is.about("For an admin.", is.text), ...PAGING }),
    answers: {
      200:
        "`{ runs, nextOffset? }`. The first page has the runs that changed last, and each page has the longest wait " +
        "first. A wait's `since` is when its run first paused for it.",
    },
    async handle(call) {
      const { runner, caller, query } = call;
      // A child waits through its parent.
      const filter = { paused: true, topLevel: true, tenant: visibleTenant(caller, query.tenant) };
      const [sessions, nextOffset] = await listPage(query, (page) => runner.sessions.list({ ...filter, ...page }));
      const runs: WaitList["runs"] = [];
      for (let start = 0; start < sessions.length; start += READ_TOGETHER) {
        const some = sessions.slice(start, start + READ_TOGETHER).map((session) => pausedRunOf(call, session));
        runs.push(...(await Promise.all(some)).flat());
      }
      runs.reverse().sort((a, b) => a.since - b.since);
      return json({ runs, nextOffset } satisfies WaitList);
    },
  }),
];

async function pausedRunOf({ runner }: Call, session: SessionSummary): Promise<WaitList["runs"]> {
  const { id, title, parent, updatedAt } = session;
  // An older custom store ignores `topLevel`.
  if (parent) return [];
  const { last, pause } = (await runner.runs.ofSession(id)) ?? {};
  if (!last || !pause) return [];
  const since = Math.min(updatedAt, ...pause.waits.map((wait) => wait.since));
  return [{ ...last, sessionId: id, title, since, ...pause }];
}
