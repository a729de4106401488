// How full a run's requests made their models' windows.
import type { ItemOf, RunTimeline } from "./items.ts";

type Use = { tokens: number; window: number };

/** By model, its largest request and its smallest window. */
export type ContextUse = Map<string, Use>;

/** Gives the peak so far. A window may be only assumed until a refusal names it, and then holds for earlier requests too. */
export function addContextUse(models: ContextUse, item: ItemOf<"reply" | "failure" | "spend">, run: RunTimeline): Use {
  if (item.kind === "failure") {
    item.contextTokens = item.failure.inputTokens ?? item.contextTokens;
    item.contextWindow = item.failure.contextLimit ?? item.contextWindow;
  }
  const known = models.get(item.model);
  const window = Math.min(known?.window ?? Infinity, item.contextWindow);
  for (const other of known && window < known.window ? [...(run.earlier?.troubles ?? []), ...run.items] : [item]) {
    if ("step" in other && other.model === item.model) other.contextWindow = Math.min(other.contextWindow, window);
  }
  models.set(item.model, { tokens: Math.max(known?.tokens ?? 0, item.contextTokens), window });
  return [...models.values()].reduce((a, b) => (b.tokens * a.window > a.tokens * b.window ? b : a));
}
