import type { RetryBudgets } from "./budgets.ts";
import { isBenched, isCooling, isModelReady, type KeyHealth, type ModelHealth, modelWaitMs } from "./health.ts";
import type { Streak } from "./streak.ts";
import { spreadWaitMs } from "./waits.ts";

export interface RouteInput {
  /** Primary first; never empty. */
  models: readonly ModelHealth[];
  /** The model that the run is on. */
  current: string;
  /** By model, the key that last worked in this session. Keeping it keeps the prompt cache. */
  sessionKeys: Readonly<Record<string, string>>;
  /** By model, until when this run stays away from one that could not handle its request. */
  avoid: Readonly<Record<string, number>>;
  streak: Streak;
  promptTokens: number;
  budgets: RetryBudgets;
  now: number;
  random: number;
}

export interface Route {
  model: string;
  key: string;
  /** What is left of a wait that the provider asked of some run. */
  waitMs: number;
}

/** Going back to a model is not worth a compaction. */
const RETURN_FILL = 0.75;

/** The model and key for the next attempt. When everything is cooling down it still gives one, as a probe. */
export function chooseRoute(input: RouteInput): Route {
  const model = chooseModel(input);
  const waitMs = modelWaitMs(model, input.now);
  const worthWaiting = waitMs <= input.budgets.maxWaitMs;
  const key = lowest(model.keys, (key) => keyRank(key, model, input));
  return { model: model.ref, key: key.id, waitMs: worthWaiting ? spreadWaitMs(waitMs, input.random) : 0 };
}

function chooseModel({ models, current, avoid, streak, promptTokens, budgets, now }: RouteInput): ModelHealth {
  const decided = models.find((model) => model.ref === streak.model);
  if (decided) return decided;

  const position = models.findIndex((model) => model.ref === current);
  const ready = models.find((model, index) => {
    if (index === position) {
      const waitMs = modelWaitMs(model, now);
      return isModelReady(model, now) || (waitMs > 0 && waitMs <= budgets.maxWaitWithFallbackMs);
    }
    const outgrown = index < position && promptTokens > (model.contextWindow ?? Infinity) * RETURN_FILL;
    return !outgrown && (avoid[model.ref] ?? 0) <= now && isModelReady(model, now);
  });
  return ready ?? lowest(models, (model) => [modelWaitMs(model, now), model.ref === current ? 0 : 1]);
}

function keyRank(key: KeyHealth, model: ModelHealth, { streak, sessionKeys, now }: RouteInput): number[] {
  if (isBenched(key, now)) return [5, key.bench?.since ?? 0];
  if (isCooling(key.limit, now)) return [key.limit.stated ? 4 : 3, key.limit.until];
  if (streak.triedKeys.includes(key.id)) return [2, 0];
  if (isCooling(key.bench, now)) return [1, key.bench.since];
  return [0, key.id === sessionKeys[model.ref] ? 0 : 1];
}

/** The first item with the lowest rank, comparing ranks from the left. */
function lowest<Item>(items: readonly Item[], rankOf: (item: Item) => number[]): Item {
  return items.reduce((best, item) => {
    const [ours, theirs] = [rankOf(item), rankOf(best)];
    const differs = ours.findIndex((value, i) => value !== theirs[i]);
    return (ours[differs] ?? 0) < (theirs[differs] ?? 0) ? item : best;
  });
}
