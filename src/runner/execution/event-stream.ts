import type { RunEvent } from "../../core/events.ts";

/** Past this many unread events, deltas are joined and heartbeats and progress dropped, so a slow reader costs little. */
const BACKLOG = 10_000;
const DONE: IteratorResult<RunEvent> = { done: true, value: undefined };

/** A run's events for one reader, who may start late and misses nothing. */
export class EventStream implements AsyncIterableIterator<RunEvent> {
  #unread: RunEvent[] = [];
  #position = 0;
  #ended = false;
  readonly #readers: ((result: IteratorResult<RunEvent>) => void)[] = [];

  push(event: RunEvent): void {
    if (this.#ended) return;
    const reader = this.#readers.shift();
    if (reader) reader({ done: false, value: event });
    else if (this.#unread.length - this.#position < BACKLOG || !this.#absorb(event)) this.#unread.push(event);
  }

  end(): void {
    this.#ended = true;
    for (const reader of this.#readers.splice(0)) reader(DONE);
  }

  next(): Promise<IteratorResult<RunEvent>> {
    const value = this.#unread[this.#position];
    if (!value) return this.#ended ? Promise.resolve(DONE) : new Promise((resolve) => this.#readers.push(resolve));
    this.#position += 1;
    if (this.#position === this.#unread.length || this.#position >= BACKLOG) {
      this.#unread = this.#unread.slice(this.#position);
      this.#position = 0;
    }
    return Promise.resolve({ done: false, value });
  }

  /** The reader has left. The run goes on. */
  return(): Promise<IteratorResult<RunEvent>> {
    this.#unread = [];
    this.end();
    return Promise.resolve(DONE);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #absorb(event: RunEvent): boolean {
    const last = this.#unread.at(-1);
    if (event.type === "heartbeat" || event.type === "tool.progress") return true;
    if (event.type !== "text.delta" && event.type !== "reasoning.delta") return false;
    if (last?.type !== event.type) return false;
    this.#unread[this.#unread.length - 1] = { ...event, text: last.text + event.text };
    return true;
  }
}
