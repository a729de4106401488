import * as is from "../../config/shape.ts";
import { totalOf } from "../../core/usage.ts";
import { visibleTenant } from "../access.ts";
import { json, type Route, route } from "../route.ts";

type Query = { tenant?: string; agent?: string; since?: string };

export const usageRoute: Route = route<unknown, Query>({
  method: "GET",
  path: "/v1/usage",
  needs: ["read"],
  summary: "Show spending, budgets and rate limits",
  query: is.object<Query>({
    tenant: is.about("For an admin.", is.text),
    agent: is.text,
    since: is.about("Epoch milliseconds, or a date in ISO 8601.", is.text),
  }),
  answers: {
    200:
      "`{ input, output, cacheRead, cacheWrite, costUsd, unpricedTokens, spending, budgets, gates, now }`. " +
      "`spending` is by day, model, tenant and agent. A tenant sees only its own budgets, and the gates of its own keys.",
  },
  async handle({ runner, caller, query }) {
    const tenant = visibleTenant(caller, query.tenant);
    const since = /^\s*\d+\s*$/.test(query.since ?? "") ? Number(query.since) : query.since;
    const [spending, limits] = await Promise.all([
      runner.spending({ tenant, agent: query.agent, since }),
      tenant === null ? { budgets: [], gates: [] } : runner.limits({ tenant }),
    ]);
    return json({ ...totalOf(spending), spending, ...limits, now: Date.now() });
  },
});
