// Keeps its own account of the run's spending, from what reached the disk.
import type { Limits } from "../../src/core/run.ts";
import { totalTokens } from "../../src/core/usage.ts";
import { SESSION, type World } from "./world.ts";

interface Account {
  limits: Partial<Limits>;
  /** When the run last got its session, which a tool of an aborted run may have held for its grace. */
  beganAt: number;
  spent: { maxSteps: number; maxTokens: number; maxCostUsd: number };
}

/** The user's latest run, with its children. */
export function accountOf({ stored }: World): Account {
  const start = stored.findLastIndex(({ sessionId, entry }) => sessionId === SESSION && entry.type === "run.start");
  const account: Account = { limits: {}, beganAt: 0, spent: { maxSteps: 0, maxTokens: 0, maxCostUsd: 0 } };
  for (const { sessionId, entry, recordedAt } of stored.slice(start)) {
    if (sessionId === SESSION && (entry.type === "run.start" || entry.type === "run.resume")) {
      Object.assign(account.limits, (entry.type === "run.start" ? entry.request : entry.changes).limits);
      account.beganAt = recordedAt;
    }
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
  const { limits, beganAt, spent } = accountOf(world);
  const used = { ...spent, maxDurationMs: world.clock.now() - beganAt };
  for (const name of Object.keys(used) as (keyof Limits)[]) {
    world.check(used[name] - (limits[name] ?? Infinity) < -1e-12, `a request was sent after ${name} was reached`);
  }
}
