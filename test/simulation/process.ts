// One life of a process. Once it is killed, its timers, requests, tools and writes all stop where they are.
import { type Clock, sleep } from "../../src/core/clock.ts";
import { createRunner, type Runner } from "../../src/index.ts";
import type { Transport } from "../../src/providers/types.ts";
import type { Entry } from "../../src/store/entries.ts";
import type { Journal, Store, WaitForStore } from "../../src/store/types.ts";
import { EventWatcher } from "./events.ts";
import type { Providers } from "./providers.ts";
import { brokenGuard, simulatedTools } from "./tools.ts";
import type { World } from "./world.ts";

const never = (): Promise<never> => new Promise(() => {});

export class Process {
  alive = true;
  readonly runner: Promise<Runner>;
  readonly killed: Promise<"killed">;
  readonly #watcher: EventWatcher;
  readonly #timers = new Set<() => void>();
  readonly #journals = new Set<Journal>();
  readonly #clock: Clock;
  #announceDeath = (): void => {};

  constructor(
    private readonly world: World,
    { config, transport }: Providers,
  ) {
    this.killed = new Promise((resolve) => {
      this.#announceDeath = () => resolve("killed");
    });
    this.#watcher = new EventWatcher(world);
    this.#clock = {
      now: () => world.wallTime(),
      monotonic: world.clock.now,
      random: world.clock.random,
      after: (ms, callback) => this.#after(ms, callback),
    };
    const store = this.#store();
    this.runner = createRunner({
      config,
      env: {},
      clock: this.#clock,
      transport: this.#transport(transport),
      store: world.variation.wrapStore?.(store) ?? store,
      tools: simulatedTools(world, this.#clock, () => this.alive),
      hooks: world.deploy === "broken guard" ? { before_tool_call: brokenGuard } : undefined,
      onEvent: (event) => this.alive && this.#watcher.hear(event),
    });
  }

  kill(): void {
    this.alive = false;
    this.world.held.clear();
    for (const cancel of this.#timers) cancel();
    for (const journal of this.#journals) void journal.close();
    this.#announceDeath();
  }

  /** Closes the runner in good order, and checks that it has left nothing behind. */
  async exit(): Promise<void> {
    await Promise.race([(await this.runner).close(), this.killed]);
    if (!this.alive) return;
    this.#watcher.checkAllEnded();
    this.world.check(this.#journals.size === 0, "a session was still locked after close");
    const hasDeafTool = [...this.world.tasks.values()].some(({ behaviour }) => behaviour === "deaf");
    this.world.check(this.#timers.size === 0 || hasDeafTool, "a timer outlived the runner");
    this.kill();
  }

  #after(ms: number, callback: () => void): () => void {
    if (!this.alive) return () => {};
    const stop = this.world.clock.after(ms, () => {
      this.#timers.delete(cancel);
      callback();
    });
    const cancel = (): void => {
      this.#timers.delete(cancel);
      stop();
    };
    this.#timers.add(cancel);
    return cancel;
  }

  #transport(transport: Transport): Transport {
    return async (request, receiver) => {
      if (!this.alive) return never();
      const onData = (chunk: Uint8Array): boolean => this.alive && receiver.onData(chunk);
      await transport(request, { onResponse: (...head) => receiver.onResponse(...head), onData });
      if (!this.alive) return never();
    };
  }

  #store(): Store {
    const { disk, plan } = this.world;
    const broken = (): Promise<never> => Promise.reject(new Error("EIO: the health file cannot be used"));
    return {
      ...disk,
      open: async (id, options) => (this.alive ? this.#journal(id, await disk.open(id, options)) : never()),
      health: plan.brokenHealthStore
        ? { read: broken, update: broken }
        : { read: disk.health.read, update: (id, change) => (this.alive ? disk.health.update(id, change) : never()) },
    };
  }

  #journal(sessionId: string, journal: Journal): Journal | Promise<never> {
    if (!this.alive) return journal.close().then(never);
    this.#journals.add(journal);
    let queue = Promise.resolve();
    return {
      ...journal,
      append: (entries, wait) => {
        const recordedAt = this.world.clock.now();
        queue = queue.then(() => this.#write(sessionId, journal, entries, recordedAt, wait));
        return queue;
      },
      close: async () => {
        await queue.catch(() => {});
        this.#journals.delete(journal);
        await journal.close();
      },
    };
  }

  async #sitOut(sessionId: string, ms: number, wait?: WaitForStore): Promise<void> {
    const { world } = this;
    const since = world.clock.now();
    const trouble = new Error("ENOSPC: no space left on device");
    world.seen.add("store outage");
    world.held.set(sessionId, since);
    let tries = 1;
    while (world.clock.now() < since + ms && (await wait?.(trouble, tries))) tries++;
    if (!this.alive) return never();
    world.held.delete(sessionId);
    if (world.clock.now() < since + ms) throw trouble;
  }

  async #write(
    sessionId: string,
    journal: Journal,
    entries: readonly Entry[],
    recordedAt: number,
    wait?: WaitForStore,
  ): Promise<void> {
    const { world } = this;
    world.announce("write");
    if (world.plan.writeMs > 0) await sleep(this.#clock, world.plan.writeMs);
    if (!this.alive) return never();
    const write = world.writes.push(entries.length);
    const outage = world.plan.outages.find((planned) => planned.write === write);
    if (outage) await this.#sitOut(sessionId, outage.ms, wait);
    const fault = world.plan.writeFaults.find((planned) => planned.write === write);
    const kept = { before: 0, torn: Math.min(fault?.keep ?? 1, entries.length - 1), after: entries.length };
    const durable = entries.slice(0, kept[fault?.when ?? "after"]);
    const appending = journal.append(durable);
    for (const entry of durable) world.stored.push({ sessionId, entry, recordedAt });
    world.log(`write ${write}`, () => [sessionId, ...entries.map(({ type }) => type), `${durable.length} durable`]);
    if (!fault) return appending;

    world.disturb(`${fault.kind} ${fault.when} a write`);
    if (fault.kind === "error") throw new Error("ENOSPC: no space left on device");
    this.kill();
    return never();
  }
}
