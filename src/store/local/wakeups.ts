// Wake-ups within one process: a call and a timer. Nothing polls, so an idle worker costs nothing.
import type { Clock } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { dueAt } from "../inbox.ts";
import type { Drain, News, Wakeups, Worker } from "../wakeups.ts";
import type { InboxState } from "./state.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;
const MINUTE_MS = 60_000;
const WEBHOOKS = Symbol("webhooks");

export class LocalWakeups implements Wakeups {
  readonly isLocal = true;
  readonly #state: InboxState;
  readonly #workers = new Set<Worker>();
  readonly #listeners = new Set<(news: News) => void>();
  readonly #drains = new Map<string, Drain>();
  /** What each worker is doing, for its stop to wait for. */
  readonly #tasks = new Map<Promise<void>, Worker>();
  readonly #timers = new Map<string | symbol, () => void>();
  /** How long to leave alone what has just failed to reach the store. */
  readonly #retryMs = new Map<string | symbol, number>();
  /** One timer stands for all that is due later than a minute from now, since there may be very many. */
  #review: { at: number; cancel(): void } | undefined;
  #isDelivering = false;

  constructor(state: InboxState) {
    this.#state = state;
  }

  async wake(sessionId: string): Promise<void> {
    const drain = this.#drains.get(sessionId);
    if (drain) drain.nudge();
    else if (!this.#retryMs.has(sessionId)) this.#plan(sessionId);
  }

  async wakeWebhooks(): Promise<void> {
    if (!this.#isDelivering && !this.#retryMs.has(WEBHOOKS)) this.#plan(WEBHOOKS);
  }

  async attach(worker: Worker): Promise<{ stopped: Promise<void> }> {
    this.#workers.add(worker);
    this.#planAll();
    const stopped = new Promise<void>((resolve) => {
      worker.stopping.addEventListener("abort", () => {
        this.#workers.delete(worker);
        this.#planAll();
        resolve(Promise.all([...this.#tasks].flatMap(([task, by]) => (by === worker ? task : []))).then(() => {}));
      });
    });
    return { stopped };
  }

  publish(news: News): void {
    for (const listener of this.#listeners) listener(news);
  }

  async flush(): Promise<void> {}

  async listen(listener: (news: News) => void): Promise<() => Promise<void>> {
    this.#listeners.add(listener);
    return async () => void this.#listeners.delete(listener);
  }

  #planAll(): void {
    for (const cancel of this.#timers.values()) cancel();
    this.#timers.clear();
    this.#retryMs.clear();
    this.#wakeAll();
  }

  #wakeAll(): void {
    this.#review?.cancel();
    this.#review = undefined;
    for (const sessionId of this.#state.openBySession.keys()) {
      if (!this.#drains.has(sessionId) && !this.#retryMs.has(sessionId)) this.#plan(sessionId);
    }
    void this.wakeWebhooks();
  }

  /** Starts on a session, or on the webhook, if it is due, and else sets a timer for when it is. */
  #plan(subject: string | symbol, notBefore = 0): void {
    this.#timers.get(subject)?.();
    this.#timers.delete(subject);
    const [worker] = this.#workers;
    const due = this.#dueAt(subject);
    const isServed = worker && (subject !== WEBHOOKS || worker.deliver);
    if (!isServed || due === Infinity) {
      this.#retryMs.delete(subject);
      return;
    }
    const now = worker.clock.now();
    // What failed has left nothing to try again, so a wake-up need not wait.
    if (due > now) this.#retryMs.delete(subject);
    const leftMs = Math.max(notBefore, due) - now;
    if (leftMs > MINUTE_MS) this.#reviewBefore(worker.clock, due);
    else if (leftMs > 0) {
      const cancel = worker.clock.after(leftMs, () => this.#plan(subject));
      this.#timers.set(subject, cancel);
    } else {
      const task = this.#work(worker, subject).finally(() => this.#tasks.delete(task));
      this.#tasks.set(task, worker);
    }
  }

  /** A long wait is taken in parts, since timers stand still while a machine sleeps and the time of day does not. */
  #reviewBefore(clock: Clock, at: number): void {
    if (this.#review && this.#review.at <= at) return;
    const inMs = Math.max(MINUTE_MS, (at - clock.now()) / 10);
    this.#review?.cancel();
    this.#review = { at, cancel: clock.after(inMs, () => this.#wakeAll()) };
  }

  #dueAt(subject: string | symbol): number {
    const times =
      typeof subject === "string"
        ? this.#state.openJobs(subject).map(dueAt)
        : [...this.#state.deliveries.values()].map((delivery) => delivery.dueAt);
    return times.reduce((earliest, time) => Math.min(earliest, time), Infinity);
  }

  async #work(worker: Worker, subject: string | symbol): Promise<void> {
    let notBefore = 0;
    try {
      await (typeof subject === "string" ? this.#drain(worker, subject) : this.#deliver(worker));
      this.#retryMs.delete(subject);
    } catch (error) {
      const retryInMs = Math.min(2 * (this.#retryMs.get(subject) ?? FIRST_RETRY_MS / 2), LONGEST_RETRY_MS);
      this.#retryMs.set(subject, retryInMs);
      notBefore = worker.clock.now() + retryInMs;
      if (typeof subject !== "string") worker.log("warn", "webhook.failed", { error: messageOf(error) });
      else worker.log("error", "session.stalled", { sessionId: subject, error: messageOf(error), retryInMs });
    }
    if (typeof subject === "string") this.#drains.delete(subject);
    else this.#isDelivering = false;
    this.#plan(subject, notBefore);
  }

  #drain(worker: Worker, sessionId: string): Promise<void> {
    const drain = worker.drain(sessionId, () => {});
    this.#drains.set(sessionId, drain);
    return drain.done;
  }

  async #deliver(worker: Worker): Promise<void> {
    this.#isDelivering = true;
    await worker.deliver?.();
  }
}
