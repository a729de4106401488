import { KeelsonError } from "../../core/errors.ts";
import type { Content } from "../../core/messages.ts";

type Store = (content: Content, id: string | undefined) => Promise<boolean>;

/** Messages on their way into a run. Each is stored in order of arrival, or its sender is told that it was not. */
export class Steering {
  #open = true;
  #onTheirWay = 0;
  #last: Promise<unknown>;
  #attach: (store: Store | undefined) => void = () => {};
  #stored: () => number = () => 0;
  #fetch: (() => Promise<void>) | undefined;
  readonly #store = new Promise<Store | undefined>((resolve) => {
    this.#attach = resolve;
  });

  constructor(private readonly limit: number) {
    this.#last = this.#store;
  }

  get open(): boolean {
    return this.#open;
  }

  get full(): boolean {
    return this.#onTheirWay + this.#stored() >= this.limit;
  }

  /** Whether a message has been sent and is not yet in the journal. */
  get busy(): boolean {
    return this.#onTheirWay > 0;
  }

  send(content: Content, id?: string): Promise<boolean> {
    if (!this.#open) {
      throw new KeelsonError("usage", "The run has ended, so it cannot be steered. Start a new run with this message.");
    }
    if (this.full) {
      throw new KeelsonError(
        "usage",
        `${this.limit} messages already wait for this run. Send it later, or raise \`queue.maxPerSession\`.`,
      );
    }
    this.#onTheirWay += 1;
    const sent = this.#last
      .then(async () => (await (await this.#store)?.(content, id)) ?? false)
      .catch(() => false)
      .finally(() => {
        this.#onTheirWay -= 1;
      });
    this.#last = sent;
    return sent;
  }

  /** `stored` counts the messages that are in the journal and not yet with the model. */
  attach(store: Store, stored: () => number): void {
    this.#stored = stored;
    this.#attach(store);
  }

  /** Whether messages wait elsewhere, to be fetched. */
  get expects(): boolean {
    return this.#fetch !== undefined;
  }

  /** `fetch` sends the messages that are still wanted. */
  expect(fetch: () => Promise<void>): void {
    this.#fetch = fetch;
  }

  async fetchExpected(): Promise<void> {
    const fetch = this.#fetch;
    this.#fetch = undefined;
    await fetch?.();
    await this.settled();
  }

  async settled(): Promise<void> {
    while (this.busy) await this.#last;
  }

  close(): void {
    this.#open = false;
    this.#attach(undefined);
  }
}
