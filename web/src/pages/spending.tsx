import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { promptTokens, totalTokens } from "../../../src/core/usage.ts";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { useResource } from "../data/resource.ts";
import { costOf, count, percent, short } from "../format.ts";
import { PageHeader } from "../parts/header.tsx";
import { Empty, Loading, Problem, Warning } from "../parts/states.tsx";
import { Budgets, Gates } from "../spending/limits.tsx";
import { DayPlot, Shares } from "../spending/plots.tsx";
import { daysUpTo, MEASURES, sumOf } from "../spending/sums.ts";
import { FigureList } from "../timeline/figures.tsx";

const PERIODS = [7, 30, 90];
const POLL_MS = 5000;

export function Spending(): JSX.Element {
  const api = useApi();
  const isAdmin = useCaller().may("admin");
  const [period, setPeriod] = useState(30);
  const [chosen, setChosen] = useState<keyof typeof MEASURES>();
  const { data, error, refresh } = useResource(
    // A day more than is shown, since it is the gateway's clock that says what today is.
    () => api.usage({ since: daysUpTo(Date.now(), period + 1)[0] ?? "" }),
    [period],
    POLL_MS,
  );
  const days = data ? daysUpTo(data.now, period) : [];
  const rows = data?.spending.filter(({ day }) => day >= (days[0] ?? "")) ?? [];
  const cost = sumOf(rows, MEASURES.Cost.of);
  const measureName = chosen ?? (cost > 0 || rows.length === 0 ? "Cost" : "Tokens");
  const plotted = { rows, measure: MEASURES[measureName] };
  const unpriced = sumOf(rows, (row) => row.unpricedTokens);
  const [prompts, cached] = [sumOf(rows, promptTokens), sumOf(rows, (row) => row.cacheRead)];

  return (
    <>
      <PageHeader title="Spending">
        <p class="page-facts">Every call to a model, by day in UTC.</p>
        <div class="page-actions">
          <select
            aria-label="Measure"
            value={measureName}
            onChange={(event) => setChosen(event.currentTarget.value === "Cost" ? "Cost" : "Tokens")}
          >
            {Object.keys(MEASURES).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <select aria-label="Period" value={period} onChange={(event) => setPeriod(Number(event.currentTarget.value))}>
            {PERIODS.map((length) => (
              <option key={length} value={length}>
                Last {length} days
              </option>
            ))}
          </select>
        </div>
      </PageHeader>
      {!data &&
        (error ? (
          <Problem title="No report of spending" error={error} onRetry={refresh} />
        ) : (
          <Loading what="spending" />
        ))}
      <Warning error={data && error} lead="Out of date." />
      {data && (
        <div class="sheet">
          {rows.length === 0 ? (
            <Empty title="Nothing was spent in these days" />
          ) : (
            <>
              <FigureList
                figures={[
                  [
                    "Cost",
                    costOf(cost, unpriced > 0),
                    unpriced > 0 ? `${short(unpriced)} tokens have no price` : "failures included",
                  ],
                  ["Calls", count(sumOf(rows, (row) => row.calls)), "to models"],
                  [
                    "Tokens",
                    short(sumOf(rows, totalTokens)),
                    `${short(prompts)} in, ${short(sumOf(rows, (row) => row.output))} out`,
                  ],
                  ["Cache hit rate", percent(cached / Math.max(1, prompts)), `${short(cached)} read from cache`],
                ]}
              />
              <section class="card" aria-label="By day">
                <h2 class="card-title">By day</h2>
                <DayPlot {...plotted} days={days} />
              </section>
              <div class="side-by-side">
                <Shares {...plotted} title="By model" nameOf={({ model }) => model} />
                {isAdmin && <Shares {...plotted} title="By tenant" nameOf={({ tenant }) => tenant ?? "No tenant"} />}
                <Shares {...plotted} title="By agent" nameOf={({ agent }) => agent ?? "No agent"} />
              </div>
            </>
          )}
          <Budgets budgets={data.budgets} now={data.now} />
          <Gates gates={data.gates} now={data.now} />
        </div>
      )}
    </>
  );
}
