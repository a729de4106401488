import type { Account, Draw, DrawVerdict, Gate, GateAsk, Pass } from "@keelson/policy";
import type { Clock } from "../../core/clock.ts";
import { fingerprint } from "../../core/hash.ts";
import type { Budget } from "../../core/spending.ts";
import type { Model } from "../../providers/types.ts";
import type { SharedRecords } from "../../store/ledger/types.ts";
import type { Key } from "../model/models.ts";
import { GATE_RULES } from "./gate-rules.ts";
import { ModelGate } from "./model-gate.ts";
import { type LineRules, SharedLine, type Sharing } from "./shared-line.ts";

/** Past this many of a kind, the idle ones are forgotten. The store has what matters of them. */
const MOST_KEPT = 2_000;

/** A budget, and the tenant that gave it, if one did. */
export interface OwnedBudget {
  budget: Budget;
  tenant?: string;
}

export type AccountLine = SharedLine<Account, Draw, DrawVerdict>;
export type PlacesLine = SharedLine<Gate, GateAsk, Pass>;

export function accountIdOf({ budget: { name, per, shared }, tenant }: OwnedBudget): string {
  const owner = tenant === undefined ? "config" : shared ? "shared" : `tenant ${tenant}`;
  return `budget-${fingerprint(JSON.stringify([owner, name, per]), 24)}`;
}

/** A runner's gates and accounts. They outlast a reload. */
export class Limiter {
  readonly #closing = new AbortController();
  readonly #sharing: Sharing;
  readonly #gates = new Map<string, ModelGate>();
  readonly #accounts = new Map<string, AccountLine>();
  readonly #places = new Map<string, PlacesLine>();

  constructor(
    readonly records: SharedRecords,
    clock: Clock,
  ) {
    this.#sharing = { records, clock, closed: this.#closing.signal };
  }

  get gates(): ModelGate[] {
    return [...this.#gates.values()];
  }

  gate({ ref, id: modelId, provider }: Model, { id: key, tenant }: Key): ModelGate {
    // The same key may stand under two names in a config, and is still one allowance.
    const name = `${provider.baseUrl || provider.name} ${key} ${modelId}`;
    const make = (): ModelGate =>
      new ModelGate(`gate-${fingerprint(name, 24)}`, { model: ref, key, tenant }, this.#sharing);
    return kept(this.#gates, name, make, ({ line }) => line.isIdle);
  }

  /** The caller brings the rules, which a runner without budgets never loads. */
  account(owned: OwnedBudget, rules: LineRules<Account, Draw, DrawVerdict>): AccountLine {
    const id = accountIdOf(owned);
    const about = { budget: owned.budget, tenant: owned.tenant };
    const line = kept(this.#accounts, id, () => new SharedLine(id, about, rules, this.#sharing), isIdle);
    line.about = about;
    return line;
  }

  /** A gate that has only places, one for each run that a tenant has at work. */
  runsOf(tenant: string): PlacesLine {
    const make = (): PlacesLine =>
      new SharedLine(`runs-${fingerprint(tenant, 24)}`, { tenant }, GATE_RULES, this.#sharing);
    return kept(this.#places, tenant, make, isIdle);
  }

  /** Stores what is still owed, with one try. */
  async close(): Promise<void> {
    this.#closing.abort();
    const lines = [...this.gates.map(({ line }) => line), ...this.#accounts.values(), ...this.#places.values()];
    await Promise.all(lines.map((line) => line.isIdle || line.visit()));
  }
}

const isIdle = (line: { isIdle: boolean }): boolean => line.isIdle;

function kept<Value>(all: Map<string, Value>, id: string, make: () => Value, canGo: (value: Value) => boolean): Value {
  const known = all.get(id);
  if (known) return known;
  for (const [oldId, old] of all) {
    if (all.size < MOST_KEPT) break;
    if (canGo(old)) all.delete(oldId);
  }
  const made = make();
  all.set(id, made);
  return made;
}
