// Reserves one call's worst case on everything that it draws on: its parents' limits, and its budgets.

import { type Amount, type Draw, type DrawVerdict, judgeSpending, settleAccount } from "@keelson/policy";
import { NO_USAGE, totalTokens, type Usage } from "../../core/usage.ts";
import { rowOf } from "../../providers/catalogue/table.ts";
import type { BilledCall } from "../../store/ledger/types.ts";
import type { Target } from "../model/target.ts";
import type { Ending, Run } from "../run.ts";
import { asStoreError } from "../state/session.ts";
import { ACCOUNT_RULES } from "./account-rules.ts";
import { reserveOnParents } from "./family.ts";
import type { AccountLine, OwnedBudget } from "./limiter.ts";
import { type PlaceInLine, rankOf, waitFor } from "./place-in-line.ts";

/** A prompt's size is an estimate. */
const PROMPT_MARGIN = 1.25;

const amountOf = (usage: Usage): Amount => ({ costUsd: usage.costUsd ?? 0, tokens: totalTokens(usage) });

export class Reservation {
  readonly #worst: Amount;
  readonly #draws: { line: AccountLine; draw: Draw }[] = [];
  #onParents: PlaceInLine<boolean> | undefined;

  constructor(
    private readonly run: Run,
    private readonly target: Target,
    private readonly call: BilledCall,
    maxOutputTokens: number | undefined,
  ) {
    this.#worst = worstCaseOf(target, maxOutputTokens);
  }

  /**
   * False if the run was aborted, or has met a limit that `checkLimits` will name.
   * Every call takes the accounts in the same order, so those that wait while they hold one cannot deadlock.
   */
  async take(deadline: number, onWait: () => void): Promise<boolean> {
    const { run, target } = this;
    const wait = async <Grant>(place: PlaceInLine<Grant>, name?: string): Promise<Grant | undefined> => {
      const review = { everyMs: Infinity, judge: () => void onWait() };
      return (await waitFor(run, place, { cause: "budget", model: target.model.ref, name, deadline, review })).grant;
    };
    if (run.parent) {
      this.#onParents = reserveOnParents(run, this.#worst);
      if (!(await wait(this.#onParents))) return false;
    }
    for (const { owned, line } of accountsOf(run)) {
      const { name, maxCostUsd } = owned.budget;
      if (maxCostUsd !== undefined && !target.facts.costOf) return block(run, unpriced(name, target));
      const verdict = await this.#patiently(() => wait(this.#drawOn(line, owned), name));
      if (!verdict?.reserved) return verdict ? block(run, spent(owned, verdict)) : false;
    }
    return true;
  }

  /** Without `usage`, the call was never sent. */
  async settle(usage?: Usage): Promise<void> {
    this.#onParents?.cancel();
    const used = usage && amountOf(usage);
    const draws = this.#draws.splice(0);
    await Promise.all(
      draws.map(({ line, draw }) => line.change((account, now) => settleAccount(account, draw, used, now))),
    );
  }

  #drawOn(line: AccountLine, { budget }: OwnedBudget): PlaceInLine<DrawVerdict> {
    const draw = { id: this.call.id, allowance: budget, worst: this.#worst, input: amountOf(this.call.usage) };
    let cancel = (): void => {};
    const granted = new Promise<DrawVerdict>((resolve, reject) => {
      const take = (verdict: DrawVerdict): boolean => {
        if (verdict.reserved) this.#draws.push({ line, draw });
        resolve(verdict);
        return true;
      };
      const fail = (error: unknown): void => reject(asStoreError(error));
      const waiter = { ...rankOf(this.run), ask: draw, take, fail };
      cancel = () => line.leave(waiter);
      line.join(waiter);
    });
    return { granted, cancel, isHeldBack: () => line.isHolding };
  }

  /** A budget cannot be kept without its store, so the run waits for it as a commit does. */
  async #patiently<Value>(work: () => Promise<Value>): Promise<Value> {
    for (let tries = 1; ; tries++) {
      try {
        return await work();
      } catch (error) {
        if (!(await this.run.session.waitForStore?.(asStoreError(error), tries))) throw error;
      }
    }
  }
}

/** A tenant's own come first, so that its calls hold nothing of a common budget while they wait for those. */
function accountsOf({ settings, tenant, limiter }: Run): { owned: OwnedBudget; line: AccountLine }[] {
  const all: OwnedBudget[] = [
    ...tenant.budgets.map((budget) => ({ budget, tenant: tenant.name })),
    ...(settings.budgets ?? []).map((budget) => ({ budget })),
  ];
  const orderOf = ({ owned, line }: { owned: OwnedBudget; line: AccountLine }): string =>
    `${owned.tenant === undefined ? 2 : Number(owned.budget.shared ?? false)}${line.id}`;
  return all
    .map((owned) => ({ owned, line: limiter.account(owned, ACCOUNT_RULES) }))
    .sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
}

/** With no cap on the output, the reply may be as long as the model or its window allows. */
function worstCaseOf(
  { model, facts, promptTokens, contextWindow }: Target,
  maxOutputTokens: number | undefined,
): Amount {
  const prompt = Math.ceil(promptTokens * PROMPT_MARGIN);
  const output = maxOutputTokens ?? rowOf(model)?.output ?? Math.max(0, contextWindow - promptTokens);
  const costs = [{ input: prompt }, { cacheWrite: prompt }].map((part) =>
    facts.costOf?.({ ...NO_USAGE, output, ...part }),
  );
  return { costUsd: Math.max(...costs.map((cost) => cost ?? 0)), tokens: prompt + output };
}

/** Its parents draw on the same budgets, and stop with it, so that one resume carries them all on. */
function block(run: Run | undefined, ending: Ending): false {
  if (run) run.budgetStop = ending;
  return run ? block(run.parent, ending) : false;
}

function spent({ budget, tenant }: OwnedBudget, { spent, renewsAt }: DrawVerdict & { reserved: false }): Ending {
  const { name, maxCostUsd, maxTokens, shared } = budget;
  const [used, limit] =
    judgeSpending(maxCostUsd, spent.costUsd, 0) === "spent"
      ? [`$${Number(spent.costUsd.toPrecision(6))} of $${maxCostUsd}`, "maxCostUsd"]
      : [`${spent.tokens} of ${maxTokens} tokens`, "maxTokens"];
  const owner = tenant === undefined || shared ? "" : ` of the tenant ${JSON.stringify(tenant)}`;
  const cure = renewsAt
    ? `It renews at ${new Date(renewsAt).toISOString()}. Resume the run then, or raise its \`${limit}\`.`
    : `It does not renew. Raise its \`${limit}\`, and resume the run.`;
  return { status: "blocked", reason: "budget", message: `The budget "${name}"${owner} is spent: ${used}. ${cure}` };
}

function unpriced(name: string, { model }: Target): Ending {
  const message =
    `The budget "${name}" cannot be kept, because no price is known for ${model.ref}. Give its \`cost\` under ` +
    `\`providers.${model.provider.name}.models\`, or give the budget \`maxTokens\` instead, and resume the run.`;
  return { status: "blocked", reason: "budget", message };
}
