interface Queue<Item> {
  active: Item;
  waiting: { item: Item; start(): void }[];
}

/** One item at a time for each session, in order of arrival. */
export class SessionQueues<Item> {
  readonly #queues = new Map<string, Queue<Item>>();

  active(sessionId: string): Item | undefined {
    return this.#queues.get(sessionId)?.active;
  }

  waiting(sessionId: string): Item[] {
    return this.#queues.get(sessionId)?.waiting.map(({ item }) => item) ?? [];
  }

  /** Resolves when it is the item's turn, or once it is withdrawn. */
  join(sessionId: string, item: Item, place: "last" | "next"): Promise<void> | undefined {
    const queue = this.#queues.get(sessionId);
    if (!queue) return void this.#queues.set(sessionId, { active: item, waiting: [] });
    return new Promise((start) => queue.waiting[place === "last" ? "push" : "unshift"]({ item, start }));
  }

  /** Takes an item that is still waiting out of the queue. */
  withdraw(sessionId: string, item: Item): void {
    const waiting = this.#queues.get(sessionId)?.waiting ?? [];
    const index = waiting.findIndex((entry) => entry.item === item);
    if (index >= 0) waiting.splice(index, 1)[0]?.start();
  }

  /** Ends the item's turn, if it has one. */
  finish(sessionId: string, item: Item): void {
    const queue = this.#queues.get(sessionId);
    if (queue?.active !== item) return;
    const next = queue.waiting.shift();
    if (!next) return void this.#queues.delete(sessionId);
    queue.active = next.item;
    next.start();
  }
}
