// Keeps its own account of the run's spending, from what reached the disk.
import type { Limits } from "../../src/core/run.ts";
import { totalTokens } from "../../src/core/usage.ts";
import { SESSION, type World } from "./world.ts";

const BEGINNINGS = new Set(["run.start", "run.resume"]);

interface Account {
  limits: Partial<Limits>;
  spent: { maxSteps: number; maxTokens: number; maxCostUsd: number };
}

/** The user's latest run, with its children. */
export function accountOf({ stored }: World): Account {
  const start = stored.findLastIndex(({ sessionId, entry }) => sessionId === SESSION && entry.type === "run.start");
  const account: Account = { limits: {}, spent: { maxSteps: 0, maxTokens: 0, maxCostUsd: 0 } };
  for (const { sessionId, entry } of stored.slice(start)) {
    if (sessionId === SESSION && entry.type === "run.start") Object.assign(account.limits, entry.request.limits);
    if (sessionId === SESSION && entry.type === "run.resume") Object.assign(account.limits, entry.changes.limits);
    if (entry.type === "reply") account.spent.maxSteps += 1;
    if (!("attempt" in entry)) continue;
    account.spent.maxTokens += totalTokens(entry.attempt.usage);
    account.spent.maxCostUsd += entry.attempt.usage.costUsd ?? 0;
  }
  return account;
}

/** Called as each request arrives. */
export function checkWithinLimits(world: World): void {
  if (Object.keys(world.plan.limits).length === 0) return;
  const { limits, spent } = accountOf(world);
  // A run's time starts when it gets its session, which a tool of an aborted run may hold for its grace.
  const began = world.stored.findLast(({ sessionId, entry }) => sessionId === SESSION && BEGINNINGS.has(entry.type));
  const used = { ...spent, maxDurationMs: began ? world.clock.now() - began.entry.at : 0 };
  for (const name of Object.keys(used) as (keyof Limits)[]) {
    world.check(used[name] - (limits[name] ?? Infinity) < -1e-12, `a request was sent after ${name} was reached`);
  }
}
