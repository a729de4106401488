// Shared limits, as the config and `tenants` give them.
import type { Budget, RateLimit } from "../core/spending.ts";
import { Mistake } from "./mistake.ts";
import * as is from "./shape.ts";

export const rateLimit = is.about(
  "What each key may ask of each model.",
  is.object<RateLimit>(
    () => ({
      requestsPerMinute: is.about("Requests in a minute.", is.number(0.001)),
      tokensPerMinute: is.about("Input and output tokens in a minute.", is.number(1)),
      concurrent: is.about("Requests under way at once.", is.integer(1)),
    }),
    { aliases: { rpm: "requestsPerMinute", tpm: "tokensPerMinute", concurrency: "concurrent" } },
  ),
);

const budget = is.object<Budget>(
  () => ({
    name: is.about(
      "Spending is counted under this name and the period.",
      is.cleaned("a name", (text) => text.trim() || undefined),
    ),
    maxCostUsd: is.about("The limit in dollars. Give this, maxTokens or both.", is.number(0)),
    maxTokens: is.about("The limit in tokens.", is.integer(0)),
    per: is.about("When the budget renews, in UTC. Left out, it never does.", is.oneOf("hour", "day", "month")),
    shared: is.about("Makes one budget of the tenants' budgets that have this name.", is.boolean),
  }),
  { required: ["name"], aliases: { period: "per", limit: "maxCostUsd" } },
);
const list = is.list(budget);

export const budgets: is.Shape = is.about("What all runs may spend together.", {
  ...list,
  read(value, path, expand) {
    const all = list.read(value, path, expand) as Budget[];
    const seen = new Set<string>();
    for (const [index, { name, per, maxCostUsd, maxTokens }] of all.entries()) {
      const at = [...path, index];
      if (maxCostUsd === undefined && maxTokens === undefined) throw new Mistake(at, "needs maxCostUsd or maxTokens.");
      if (seen.has(`${per} ${name}`))
        throw new Mistake(at, "has the name and the period of an earlier one. Rename it.");
      seen.add(`${per} ${name}`);
    }
    return all;
  },
});
