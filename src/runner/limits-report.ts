// Budgets and gates as they stand, for people and for metrics.
import {
  type Account,
  createAccount,
  describeGate,
  type Gate,
  lapseAccount,
  presentIn,
  renewAccount,
  reservedIn,
} from "@keelson/policy";
import { isObject } from "../core/json.ts";
import type { BudgetReport, GateReport, LimitsReport } from "../core/spending.ts";
import { ACCOUNT_RULES } from "../loop/admission/account-rules.ts";
import { accountIdOf, type OwnedBudget } from "../loop/admission/limiter.ts";
import type { GateName } from "../loop/admission/model-gate.ts";
import { lineIn } from "../loop/admission/shared-line.ts";
import type { Generation } from "./generation.ts";
import { storedGates } from "./keys.ts";

/** A stored gate that nobody has used for this long is left out. */
const UNUSED_MS = 86_400_000;

export async function limitsReport(generation: Generation, tenant: string | undefined): Promise<LimitsReport> {
  const [budgets, gates] = await Promise.all([budgetsOf(generation, tenant), gatesOf(generation)]);
  // A shared budget is nobody's own, and would tell one tenant what others have spent.
  const isAsked = (report: { tenant?: string }): boolean => tenant === undefined || report.tenant === tenant;
  return { budgets: budgets.filter(isAsked), gates: gates.filter(isAsked) };
}

async function budgetsOf(generation: Generation, tenant: string | undefined): Promise<BudgetReport[]> {
  const { limiter, settings, clock } = generation;
  const { records } = limiter;
  const accounts: { owned: OwnedBudget; stored: unknown }[] = [];
  // The application may no longer know a tenant that still has a bill.
  const known = tenant === undefined ? undefined : await generation.tenant(tenant).catch(() => undefined);
  const given = (tenant === undefined ? settings.budgets : known?.budgets) ?? [];
  for (const owned of given.map((budget) => ({ budget, tenant }))) {
    accounts.push({ owned, stored: await records.read(accountIdOf(owned)) });
  }
  // There is no list of tenants, so theirs are known by the calls that have drawn on them.
  // So are those of one tenant, to a runner that has no `tenants` to ask.
  for (const { value } of known?.name ? [] : await records.list("budget")) {
    if (isObject(value) && isTenantsBudget(value.about)) accounts.push({ owned: value.about, stored: value });
  }

  const states = accounts.map(({ stored }) => lineIn(stored, ACCOUNT_RULES.isState)?.state ?? createAccount());
  const holders = [...new Set(states.flatMap(ACCOUNT_RULES.holdersIn))];
  const gone = holders.length > 0 ? await records.gone(holders) : [];
  const now = clock.now();
  return accounts.map(({ owned }, index) =>
    budgetReport(owned, renewAccount(lapseAccount(states[index] as Account, gone, now), owned.budget.per, now)),
  );
}

function isTenantsBudget(about: unknown): about is OwnedBudget {
  return isObject(about) && typeof about.tenant === "string" && isObject(about.budget);
}

function budgetReport({ budget, tenant }: OwnedBudget, account: Account): BudgetReport {
  const { maxCostUsd, maxTokens, shared } = budget;
  const { spent, renewsAt } = account;
  return {
    ...budget,
    ...(tenant !== undefined && !shared && { tenant }),
    spent: { ...spent },
    reserved: { ...reservedIn(account) },
    left: {
      ...(maxCostUsd !== undefined && { costUsd: Math.max(0, maxCostUsd - spent.costUsd) }),
      ...(maxTokens !== undefined && { tokens: Math.max(0, maxTokens - spent.tokens) }),
    },
    ...(renewsAt !== undefined && { renewsAt }),
  };
}

/** Those in the store, and those that this process has only in memory. */
async function gatesOf({ limiter, clock }: Generation): Promise<GateReport[]> {
  const stored = await storedGates(limiter.records);
  const now = clock.now();
  const gates = new Map<string, { name: GateName; gate: Gate; waiting: number }>();
  for (const { id, name, line } of stored) {
    if (now - line.state.at > UNUSED_MS) continue;
    const waiting = presentIn(line, now).reduce((sum, { count }) => sum + count, 0);
    gates.set(id, { name, gate: line.state, waiting });
  }
  for (const { name, line } of limiter.gates) {
    const known = gates.get(line.id);
    const gate = known && known.gate.at >= line.state.at ? known.gate : line.state;
    gates.set(line.id, { name, gate, waiting: Math.max(line.size, known?.waiting ?? 0) });
  }
  return [...gates.values()].flatMap(({ name: { model, key, tenant }, gate, waiting }) => {
    const rates = describeGate(gate, now);
    if (!rates) return [];
    const closedUntil = gate.at + gate.closedMs;
    const inFlight = rates.concurrent && { inFlight: Object.keys(gate.places).length };
    return {
      model,
      key,
      ...(tenant && { tenant }),
      ...rates,
      waiting,
      ...inFlight,
      ...(closedUntil > now && { closedUntil }),
    };
  });
}
