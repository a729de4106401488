import type { Trigger } from "./run.ts";

/** Lower goes first. */
export function priorityOf(trigger: Trigger = "user"): number {
  return trigger === "user" || trigger === "manual" ? 0 : 1;
}

export interface Rank {
  priority: number;
  /** The groups of one priority take turns. */
  group: string;
}

/** By priority, then a turn for each group, then in order of arrival. */
export class FairQueue<Item> {
  /** For each priority, its groups in the order of their turns. */
  readonly #levels: (Map<string, Set<Item>> | undefined)[] = [];
  readonly #ranks = new Map<Item, Rank>();

  get size(): number {
    return this.#ranks.size;
  }

  add(item: Item, rank: Rank): void {
    const groups = this.#levels[rank.priority] ?? new Map<string, Set<Item>>();
    this.#levels[rank.priority] = groups.set(rank.group, (groups.get(rank.group) ?? new Set()).add(item));
    this.#ranks.set(item, rank);
  }

  /** An item that was `served` has used its group's turn. False if it was not there. */
  remove(item: Item, served = false): boolean {
    const rank = this.#ranks.get(item);
    const groups = rank && this.#levels[rank.priority];
    const items = rank && groups?.get(rank.group);
    if (!rank || !groups || !items) return false;
    this.#ranks.delete(item);
    items.delete(item);
    if (served || items.size === 0) groups.delete(rank.group);
    if (items.size > 0) groups.set(rank.group, items);
    return true;
  }

  /** The next `count`, in the order in which they are to be served. */
  peek(count: number): Item[] {
    const next: Item[] = [];
    for (const groups of this.#levels) {
      const later: Iterator<Item>[] = [];
      const take = (items: Iterator<Item>): boolean => {
        const { done, value } = items.next();
        if (!done) {
          next.push(value);
          later.push(items);
        }
        return next.length >= count;
      };
      for (const items of groups?.values() ?? []) if (take(items.values())) return next;
      for (const items of later) if (take(items)) return next;
    }
    return next;
  }
}
