import type { BudgetReport, GateReport, Spending } from "../../core/spending.ts";
import { totalOf } from "../../core/usage.ts";
import { createRunner } from "../../runner/create.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { JSON_FLAG, PLACE_FLAGS } from "../flags.ts";
import { print, printJson } from "../output.ts";
import { loadSettings } from "../settings.ts";
import { withStore } from "../store.ts";
import { costOf, count, dateTime, dollars, oneLine } from "../terminal/format.ts";
import { table } from "../terminal/table.ts";
import { widthOf } from "../terminal/width.ts";

const AGO_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };

export default defineCommand({
  usage: ["[options]"],
  about:
    "Shows what has been spent by day (UTC), model and tenant, then the budgets and the rate limits that are known.",
  flags: {
    since: { value: "WHEN", help: "Only from this date, such as 2026-12-01, or from this long ago, such as 12h or 7d" },
    tenant: { value: "NAME", help: "Only this tenant" },
    agent: { value: "NAME", help: "Only this agent" },
    ...JSON_FLAG,
    ...PLACE_FLAGS,
  },
  async run(flags) {
    const { tenant, agent } = flags;
    const query = { tenant, agent, since: flags.since === undefined ? undefined : timeOf(flags.since.trim()) };
    const config = await loadSettings({ config: flags.config });
    const { spending, limits } = await withStore(flags, async (store) => {
      const runner = await createRunner({ config: { ...config, plugins: [] }, store });
      const [spending, limits] = await Promise.all([runner.spending(query), runner.limits({ tenant })]);
      await runner.close();
      return { spending, limits };
    });
    const { budgets, gates } = limits;
    if (flags.json) printJson({ usage: totalOf(spending), spending, budgets, gates });
    else print([spendingTable(spending), budgetTable(budgets), gateTable(gates)].filter(Boolean).join("\n\n"));
    return EXIT.completed;
  },
});

function timeOf(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([mhd])$/i.exec(text) ?? [];
  const at = /^\d{4}-\d\d/.test(text)
    ? Date.parse(text)
    : Date.now() - Number(amount) * Number(AGO_MS[unit.toLowerCase()]);
  if (Number.isNaN(at)) throw usageError("--since must be a date such as 2026-12-01, or a time ago such as 12h or 7d.");
  return Math.max(0, at);
}

const titled = (titles: string[], rows: string[][]): string =>
  rows.length > 0 ? table([titles, ...rows], widthOf) : "";
const nameOf = (name: string | undefined): string => (name === undefined ? "-" : oneLine(name, 60));

function spendingTable(spending: Spending[]): string {
  if (spending.length === 0) return "Nothing has been spent.";
  const groups = new Map<string, { names: string[]; rows: Spending[] }>();
  for (const row of spending) {
    const id = JSON.stringify([row.day, row.model, row.tenant]);
    const group = groups.get(id) ?? { names: [row.day, nameOf(row.model), nameOf(row.tenant)], rows: [] };
    group.rows.push(row);
    groups.set(id, group);
  }
  return titled(
    ["DAY", "MODEL", "TENANT", "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"],
    [...groups.values(), { names: ["total", "", ""], rows: spending }].map(({ names, rows }) => {
      const calls = rows.reduce((sum, row) => sum + row.calls, 0);
      const { input, cacheWrite, cacheRead, output, costUsd, unpricedTokens } = totalOf(rows);
      return [
        ...names,
        ...[calls, input + cacheWrite, cacheRead, output].map((amount) => count(amount)),
        unpricedTokens > 0 && costUsd === 0 ? "no price" : costOf(costUsd, unpricedTokens > 0),
      ];
    }),
  );
}

function budgetTable(budgets: BudgetReport[]): string {
  const rowOf = ({ name, tenant, spent, left, renewsAt }: BudgetReport): string[] => {
    const inItsUnits = ({ costUsd = 0, tokens = 0 }): string =>
      [left.costUsd !== undefined && dollars(costUsd), left.tokens !== undefined && count(tokens, "token")]
        .filter(Boolean)
        .join(", ");
    return [nameOf(name), nameOf(tenant), inItsUnits(spent), inItsUnits(left), renewsAt ? dateTime(renewsAt) : "never"];
  };
  return titled(["BUDGET", "TENANT", "SPENT", "LEFT", "RENEWS"], budgets.map(rowOf));
}

function gateTable(gates: GateReport[]): string {
  const rowOf = (gate: GateReport): string[] => [
    nameOf(gate.model),
    gate.key || "-",
    ...[gate.requestsPerMinute, gate.tokensPerMinute, gate.concurrent].map((limit) => (limit ? count(limit) : "-")),
    gate.source,
    count(gate.waiting),
  ];
  return titled(["GATE", "KEY", "REQUESTS/MIN", "TOKENS/MIN", "CONCURRENT", "FROM", "WAITING"], gates.map(rowOf));
}
