import { type Clock, race } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { type Handler, HOOKS, type HookRegistry } from "./registry.ts";
import type { HookContext, HookName, HookPayload, HookResult } from "./types.ts";

const END_AFTER_ABORT_MS = 2_000;

/** What a handler returned, or that a guard's handler failed. */
export type Verdict<Name extends HookName> = Partial<HookResult<Name>> & { failed?: string };

/** Calls the hooks of one run. Nothing here throws. */
export class HookDispatch {
  constructor(
    private readonly registry: HookRegistry,
    private readonly context: HookContext,
    private readonly clock: Clock,
    private readonly onFailure: (message: string) => void,
  ) {}

  has(name: HookName): boolean {
    return this.registry[name] !== undefined;
  }

  /** Asks the handlers in turn, for as long as the caller reads on. `payload` is built afresh for each. */
  async *ask<Name extends HookName>(name: Name, payload: () => HookPayload<Name>): AsyncGenerator<Verdict<Name>> {
    for (const handler of this.registry[name] ?? []) {
      const answer = await this.#call(name, handler, payload(), this.context.signal, inspected);
      if (isObject(answer)) yield answer as Verdict<Name>;
    }
  }

  /** Tells the observers. `agent_end` is heard even after an abort, but cannot hold up that or `close()` for long. */
  async tell<Name extends HookName>(name: Name, payload: () => HookPayload<Name>): Promise<void> {
    if (name !== "agent_end") return this.#tellEach(name, payload, this.context.signal);
    const giveUp = new AbortController();
    const telling = this.#tellEach(name, payload, giveUp.signal);
    if ((await race(telling, this.clock, Infinity, this.context.signal)) !== "aborted") return;
    await race(telling, this.clock, END_AFTER_ABORT_MS);
    giveUp.abort();
    await telling;
  }

  async #tellEach(name: HookName, payload: () => unknown, signal: AbortSignal): Promise<void> {
    for (const handler of this.registry[name] ?? []) await this.#call(name, handler, payload(), signal);
  }

  async #call(
    name: HookName,
    { handler, timeoutMs }: Handler,
    payload: unknown,
    signal?: AbortSignal,
    read: (answer: unknown) => unknown = () => undefined,
  ): Promise<unknown> {
    let problem: string;
    try {
      const outcome = await race(Promise.resolve(handler(payload, this.context)), this.clock, timeoutMs, signal);
      if (typeof outcome === "object") return read(outcome.value);
      problem = outcome === "timeout" ? `did not answer within ${timeoutMs} ms` : "was cut short";
    } catch (error) {
      problem = `threw: ${messageOf(error)}`;
    }
    const failed = `The ${name} hook ${problem}`;
    if (!signal?.aborted) this.onFailure(failed);
    return HOOKS[name].guard && { failed };
  }
}

/** Reads every field now, so that a getter that throws is the hook's failure and not the run's. */
function inspected(answer: unknown, seen: Set<unknown> = new Set()): unknown {
  if (typeof answer !== "object" || answer === null || seen.has(answer) || ArrayBuffer.isView(answer)) return answer;
  seen.add(answer);
  for (const field of Object.values(answer)) inspected(field, seen);
  return answer;
}
