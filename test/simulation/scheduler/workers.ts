// The workers' processes, and the supervisor that replaces them when they die and at a deploy.

import { KeelsonError } from "../../../src/core/errors.ts";
import type { RunEvent } from "../../../src/core/events.ts";
import { createRunner, type Runner } from "../../../src/index.ts";
import type { ScriptedTransport } from "../../../src/testing/index.ts";
import { Claims } from "./claims.ts";
import { Life, never } from "./life.ts";
import { storeOf } from "./store.ts";
import { agentOf } from "./tools.ts";
import type { World } from "./world.ts";

interface Process {
  life: Life;
  runner: Runner;
  isClosing: boolean;
}

export class Workers {
  onEvent: (event: RunEvent) => void = () => {};
  readonly #world: World;
  readonly #provider: ScriptedTransport;
  readonly #claims: Claims | undefined;
  readonly #processes = new Set<Process>();

  constructor(world: World, provider: ScriptedTransport) {
    this.#world = world;
    this.#provider = provider;
    this.#claims = world.plan.workers > 1 ? new Claims(world) : undefined;
    for (let count = 0; count < world.plan.workers; count++) void this.#supervise();
  }

  get areAllUp(): boolean {
    return this.#ready().length === this.#world.plan.workers;
  }

  /** Asks any process until one answers, as a careful client would. */
  async call<Value>(what: string, work: (runner: Runner) => Promise<Value>): Promise<Value> {
    const world = this.#world;
    for (let waitMs = 10; ; waitMs = Math.min(4 * waitMs, 5_000)) {
      const ready = this.#ready();
      if (ready.length > 0) {
        const process = world.dice.pick(ready);
        if (what) world.stir(what);
        const answering = work(process.runner).then(
          (value) => ({ value }),
          (error) => {
            if (error instanceof KeelsonError && error.code === "store") return undefined;
            throw error;
          },
        );
        const answer = await Promise.race([answering, process.life.ended]);
        if (what) world.stir(`${what}: ${answer ? "answered" : "no answer"}`);
        if (answer) return answer.value;
        this.#claims?.sweep();
      }
      await world.sleep(waitMs);
    }
  }

  /** Closes each process in good order, and checks that it leaves nothing behind. */
  async close(drainMs: number): Promise<void> {
    for (const process of [...this.#processes]) {
      const { life, runner } = process;
      process.isClosing = true;
      await Promise.race([runner.close({ drainMs }), life.ended]);
      if (!life.alive) continue;
      this.#world.check(life.leased.size === 0, "a session was still held after close");
      life.kill();
    }
  }

  killAll(): void {
    for (const { life } of this.#processes) life.kill();
  }

  #ready(): Process[] {
    return [...this.#processes].filter(({ life, isClosing }) => life.isAwake && !isClosing);
  }

  async #supervise(): Promise<void> {
    const world = this.#world;
    for (;;) {
      const process = await world.clock.hold(this.#start());
      this.#processes.add(process);
      world.stir("worker started", () => world.version);
      await process.life.ended;
      this.#processes.delete(process);
      this.#claims?.sweep();
      await world.sleep(process.isClosing ? 10 : world.plan.restartMs);
    }
  }

  async #start(): Promise<Process> {
    const world = this.#world;
    const { lanes, approvalMs } = world.plan;
    const life = new Life(world);
    const store = storeOf(life, this.#claims);
    const runner = await createRunner({
      config: { ...this.#provider.config, lanes: { main: lanes }, timeouts: { approvalMs } },
      env: {},
      clock: life.clock,
      store: world.variation.wrapStore?.(store) ?? store,
      agents: world.version === "no agent" ? {} : { desk: agentOf(life) },
      onEvent: (event) => life.alive && this.onEvent(event),
      transport: async (request, receiver) => {
        if (!life.alive) return never();
        const onData = (chunk: Uint8Array): boolean => life.alive && receiver.onData(chunk);
        await this.#provider(request, { onResponse: (...head) => receiver.onResponse(...head), onData });
        if (!life.isAwake) await life.travel();
      },
    });
    await runner.work();
    return { life, runner, isClosing: false };
  }
}
