import { type Pass, settleGate } from "@keelson/policy";
import { race } from "../../core/clock.ts";
import { priorityOf } from "../../core/fair-queue.ts";
import { newId } from "../../core/ids.ts";
import type { StoredRequest } from "../../core/run.ts";
import type { Tenant } from "../../loop/tenant.ts";
import type { LanePlace } from "../../scheduler/lanes.ts";
import type { Generation } from "../generation.ts";
import type { LivePlan } from "./plan.ts";

/** One run's tenant, and its place among that tenant's `maxRuns`. A child works in its parent's. */
export class TenantPlace {
  #tenant: Tenant | undefined;
  #asked: string | undefined;
  #free: (() => void) | undefined;

  constructor(
    private readonly generation: Generation,
    private readonly plan: LivePlan,
    private readonly lane: LanePlace,
    private readonly signal: AbortSignal,
  ) {}

  /** Throws if the run is aborted first. */
  async take(request: StoredRequest): Promise<Tenant> {
    const { generation, plan, signal } = this;
    if (plan.parent) return plan.parent.run.tenant;
    if (!this.#tenant || this.#asked !== request.tenant) {
      this.#asked = request.tenant;
      const asking = generation.tenant(request.tenant);
      this.#tenant = request.tenant === undefined ? await asking : await this.#unlessAborted(asking);
    }
    const { name, maxRuns } = this.#tenant;
    if (name === undefined || maxRuns === undefined || this.#free) return this.#tenant;

    const line = generation.limiter.runsOf(name);
    const entered = new Promise<void>((resolve) => {
      const take = (pass: Pass): boolean => {
        this.#free = () => void line.change((gate, now) => settleGate(gate, pass, { kind: "unsent" }, now));
        resolve();
        return true;
      };
      const ask = { id: newId("r", generation.clock), limit: { concurrent: maxRuns }, promptTokens: 0 };
      const waiter = { priority: priorityOf(request.trigger), group: "", ask, take };
      this.#free = () => line.leave(waiter);
      line.join(waiter);
    });
    const waiting = this.#unlessAborted(entered);
    if (await Promise.race([waiting.then(() => false), line.visit().then(() => line.isHolding)])) {
      plan.stored?.onHeldBack(name, waiting);
    }
    await this.lane.idle(waiting);
    signal.throwIfAborted();
    return this.#tenant;
  }

  /** Before the session is open, so that a backlog holds no files. What goes wrong is met again by `take`. */
  async takeEarly(request: StoredRequest): Promise<void> {
    await this.take(request).catch(() => {});
  }

  /** While another process has the session. That one may be waiting for this very place. */
  idle<Value>(waiting: Promise<Value>): Promise<Value> {
    this.release();
    return this.lane.idle(waiting);
  }

  release(): void {
    this.#free?.();
    this.#free = undefined;
  }

  async #unlessAborted<Value>(work: Promise<Value>): Promise<Value> {
    const outcome = await race(work, this.generation.clock, Infinity, this.signal);
    if (typeof outcome === "object") return outcome.value;
    throw this.signal.reason;
  }
}
