// A call that no gate lets through at once.

import { decideAtGate, type GateAsk, keepsKey, type Pass, usableKeys } from "@keelson/policy";
import type { Model } from "../../providers/types.ts";
import type { Key } from "../model/models.ts";
import { healthOf } from "../model/target.ts";
import type { Run } from "../run.ts";
import type { ModelGate } from "./model-gate.ts";
import type { Approach, Departure, Passage } from "./passage.ts";
import { type PlaceInLine, rankOf, type Waited, waitFor } from "./place-in-line.ts";
import type { Waiter } from "./shared-line.ts";

const SOONEST_REVIEW_MS = 100;
const LATEST_REVIEW_MS = 2_500;

export async function waitAtGates(run: Run, approach: Approach, ask: GateAsk): Promise<Waited<Passage, Departure>> {
  const { target, chain, deadline } = approach;
  const place = new PlaceAtGates(run, approach, ask);
  await place.enter();
  const { maxOutageMs, maxWaitWithFallbackMs } = run.retries;
  const patienceMs = Math.min(maxOutageMs, chain.length > 1 ? maxWaitWithFallbackMs : Infinity);
  const everyMs = Math.max(SOONEST_REVIEW_MS, Math.min(patienceMs / 4, LATEST_REVIEW_MS));
  const review = { everyMs, judge: (waitedMs: number) => place.review(waitedMs) };
  return waitFor(run, place, { cause: "rate", model: target.model.ref, deadline, review });
}

/** Stands in the line of each key that the call may take. The first to admit it has it. */
class PlaceAtGates implements PlaceInLine<Passage> {
  readonly granted: Promise<Passage>;
  readonly #joined = new Map<ModelGate, { waiter: Waiter<GateAsk, Pass>; ahead: number }>();
  #resolve: (passage: Passage) => void = () => {};
  #passage: Passage | undefined;
  #isOver = false;

  constructor(
    private readonly run: Run,
    private readonly approach: Approach,
    private readonly ask: GateAsk,
  ) {
    this.granted = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  async enter(): Promise<void> {
    const { key } = this.approach.target;
    this.#join(key);
    if (this.#otherKeys().length === 0) return;
    // The first key is still preferred while it has room.
    const own = this.#gateOf(key);
    if (!own.line.isHolding) await own.line.visit();
    await Promise.all(this.#otherKeys().map((other) => this.#gateOf(other).opening));
    this.#widen();
  }

  isHeldBack(): boolean {
    return [...this.#joined.keys()].some(({ line }) => line.isHolding);
  }

  cancel(): void {
    this.#leave();
    void this.#passage?.gate.settle(this.#passage.pass, { kind: "unsent" });
  }

  review(waitedMs: number): Departure | undefined {
    const { run } = this;
    const { target, chain, streak } = this.approach;
    const { promptTokens } = target;
    this.#widen();
    if (this.#isOver) return undefined;
    const waitOf = (model: Model, usable: string[]): number[] =>
      model === target.model
        ? [...this.#joined].map(([gate, { ahead }]) => gate.waitMs(promptTokens, ahead))
        : this.#keys(model, usable).map((key) => run.limiter.gate(model, key).waitMs(promptTokens));
    const models = healthOf(run, chain).map((health, index) => {
      const usable = health.keys.filter(({ bench }) => !bench).map(({ id }) => id);
      return { ...health, waitMs: Math.min(...waitOf(chain[index] as Model, usable)) };
    });
    const gates = [...this.#joined.keys()].map(({ line }) => line.state);
    const [model, budgets, now] = [target.model.ref, run.retries, run.session.wallClock.now()];
    const verdict = decideAtGate({ model, gates, waitedMs, models, streak, promptTokens, budgets, now });
    return verdict.action === "wait" ? undefined : verdict;
  }

  /** Joins the other keys' lines too, unless the session's own key is worth its wait. */
  #widen(): void {
    const { model, key, promptTokens } = this.approach.target;
    const others = this.#otherKeys();
    if (others.length === 0) return;
    if (this.run.session.state.keys[model.ref] === key.id) {
      const gate = this.#gateOf(key);
      const own = {
        closed: gate.line.state.closedMs > 0,
        waitMs: gate.waitMs(promptTokens, this.#joined.get(gate)?.ahead),
      };
      if (keepsKey(own, Math.min(...others.map((other) => this.#gateOf(other).waitMs(promptTokens))))) return;
    }
    for (const other of others) this.#join(other);
  }

  #join(key: Key): void {
    const gate = this.#gateOf(key);
    if (this.#isOver || this.#joined.has(gate)) return;
    const take = (pass: Pass): boolean => {
      if (this.#isOver) return false;
      this.#leave();
      this.#passage = { key, gate, pass };
      this.#resolve(this.#passage);
      return true;
    };
    const pass = gate.passAtOnce(this.ask);
    if (pass) return void take(pass);
    const waiter = { ...rankOf(this.run), ask: this.ask, take };
    this.#joined.set(gate, { waiter, ahead: gate.line.size });
    gate.join(waiter);
  }

  #leave(): void {
    this.#isOver = true;
    for (const [gate, { waiter }] of this.#joined) gate.line.leave(waiter);
  }

  #otherKeys(): Key[] {
    const { target, streak } = this.approach;
    const [health] = healthOf(this.run, [target.model]);
    const [, ...others] = health ? usableKeys(health, target.key.id, streak, this.run.clock.now()) : [];
    return this.#keys(target.model, others);
  }

  #keys({ provider }: Model, ids: readonly string[]): Key[] {
    return this.run.models.keysOf(provider, this.run.tenant).filter(({ id }) => ids.includes(id));
  }

  #gateOf(key: Key): ModelGate {
    return this.run.limiter.gate(this.approach.target.model, key);
  }
}
