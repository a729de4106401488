// How full a run's requests made their models' windows.
import type { ItemOf, TimelineItem } from "./items.ts";

type Use = { tokens: number; window: number };

/** A window may be only assumed until a refusal names it. It then holds for the earlier requests too. */
export class ContextUse {
  /** By model, its largest request and its smallest window. */
  readonly #models = new Map<string, Use>();

  /** Gives the peak so far. */
  add(item: ItemOf<"reply" | "failure" | "spend">, earlier: readonly TimelineItem[]): Use {
    if (item.kind === "failure") {
      item.contextTokens = item.failure.inputTokens ?? item.contextTokens;
      item.contextWindow = item.failure.contextLimit ?? item.contextWindow;
    }
    const known = this.#models.get(item.model);
    const window = Math.min(known?.window ?? Infinity, item.contextWindow);
    for (const other of known && window < known.window ? earlier : [item]) {
      if ("step" in other && other.model === item.model) other.contextWindow = Math.min(other.contextWindow, window);
    }
    this.#models.set(item.model, { tokens: Math.max(known?.tokens ?? 0, item.contextTokens), window });
    return [...this.#models.values()].reduce((a, b) => (b.tokens * a.window > a.tokens * b.window ? b : a));
  }
}
