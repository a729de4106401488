// Budgets with what is left of them, and gates with their rates and queues.
import type { JSX } from "preact";
import type { BudgetReport, GateReport } from "../../../src/core/spending.ts";
import { useCaller } from "../data/caller.ts";
import { useKeyNames } from "../data/keys.ts";
import { count, dollars, duration, short } from "../format.ts";
import { Empty } from "../parts/states.tsx";
import { Badge } from "../parts/status.tsx";
import { inPercent } from "../timeline/scale.ts";

const UNITS = [
  { limit: "maxCostUsd", field: "costUsd", show: dollars },
  { limit: "maxTokens", field: "tokens", show: (amount: number) => `${short(amount)} tokens` },
] as const;

const SOURCES = { config: "From the config", headers: "From the provider's headers", refusals: "Learnt from refusals" };

export function Budgets({ budgets, now }: { budgets: BudgetReport[]; now: number }): JSX.Element {
  const isAdmin = useCaller().may("admin");
  return (
    <section class="card" aria-label="Budgets">
      <h2 class="card-title">Budgets</h2>
      {budgets.length === 0 && (
        <Empty title="No budget to show">
          {isAdmin
            ? "They are set in the config, and for each tenant."
            : "A budget in the config holds for your runs too, but is shown only to an admin."}
        </Empty>
      )}
      <ul>
        {budgets.map((budget) => {
          const { name, tenant, per, reserved, left, renewsAt } = budget;
          const isSpent = Object.values(left).some((amount) => amount <= 0);
          const facts = [tenant && `Tenant ${tenant}`, per ? `Each ${per}` : "For all time"];
          return (
            <li key={`${tenant} ${name}`} class="subject">
              <div class="subject-name">
                <strong>{name}</strong>
                <span class="faint">
                  {[...facts, renewsAt && `renews in ${duration(renewsAt - now)}`].filter(Boolean).join(" · ")}
                </span>
              </div>
              <Badge tone={isSpent ? "bad" : "good"}>{isSpent ? "Spent" : "Open"}</Badge>
              <div class={`subject-records ${isSpent ? "bad" : "good"}`}>
                {UNITS.map(({ limit, field, show }) => {
                  const most = budget[limit];
                  if (most === undefined) return null;
                  return (
                    <div key={limit}>
                      <strong>{show(Math.max(0, left[field] ?? 0))} left</strong> of {show(most)}
                      {reserved[field] > 0 && (
                        <span class="faint">, {show(reserved[field])} reserved by calls under way</span>
                      )}
                      <div class="meter">
                        <span style={{ width: inPercent(Math.max(0, (left[field] ?? 0) / most || 0)) }} />
                      </div>
                    </div>
                  );
                })}
              </div>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

export function Gates({ gates, now }: { gates: GateReport[]; now: number }): JSX.Element {
  const nameOfKey = useKeyNames();
  return (
    <section class="card" aria-label="Rate limits">
      <h2 class="card-title">Rate limits</h2>
      {gates.length === 0 && <Empty title="No rate to show">A key appears here once its rate is known.</Empty>}
      <ul>
        {gates.map((gate) => {
          const { model, key, tenant, source, waiting, closedUntil = 0 } = gate;
          const isClosed = closedUntil > now;
          return (
            <li key={`${model} ${key} ${tenant}`} class="subject">
              <div class="subject-name">
                <strong class="mono">{model}</strong>
                <span class="faint">
                  {[key && nameOfKey(key), tenant && `tenant ${tenant}`].filter(Boolean).join(" · ")}
                </span>
              </div>
              <Badge tone={waiting > 0 || isClosed ? "warn" : "good"}>
                {waiting > 0 ? `${count(waiting)} waiting` : "No queue"}
              </Badge>
              <div class="subject-records">
                <strong>{ratesOf(gate)}</strong>
                <span class="faint">
                  {SOURCES[source]}.{isClosed && ` Closed for ${duration(closedUntil - now)} after a refusal.`}
                </span>
              </div>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

function ratesOf({ requestsPerMinute, tokensPerMinute, concurrent, inFlight = 0 }: GateReport): string {
  return [
    requestsPerMinute && `${count(requestsPerMinute, "request")} a minute`,
    tokensPerMinute && `${short(tokensPerMinute)} tokens a minute`,
    concurrent && `${count(inFlight)} of ${count(concurrent)} at once`,
  ]
    .filter(Boolean)
    .join(" · ");
}
