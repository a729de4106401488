// One execution of a durable tool, from its top. What the journal has is replayed; the rest is done and recorded.
import { sleep } from "../../core/clock.ts";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import { checkStorable } from "../../core/storable.ts";
import type { StepOutcome, WaitOutcome, WaitRecord } from "../../store/entries.ts";
import type { DurableMethods, StepContext, ToolContext, WaitOptions } from "../../tools/types.ts";
import { TO_MODEL } from "../instructions.ts";
import { type Run, Suspension } from "../run.ts";
import { stepLabel, stepReport } from "../state/call-reports.ts";
import { stepKey } from "../state/fold-calls.ts";
import { asStoreError } from "../state/session.ts";
import type { OpenCall } from "../state/state.ts";
import { asStep, currentStepOf } from "./current-step.ts";
import { suspend } from "./waits.ts";

const MOST_STEPS = 10_000;
const MOST_WAITS = 1_000;
const LONGEST_NAME = 200;
const LONGEST_WAIT_MS = 100 * 365 * 86_400_000;

/** A suspended tool is dropped where it stands, so neither its `catch` nor its `finally` runs. */
const never = (): Promise<never> => new Promise(() => {});
const afterMicrotasks = (callback: () => void): void => queueMicrotask(() => process.nextTick(callback));
const misuse = (message: string): KeelsonError => new KeelsonError("usage", message);

export class Replay implements DurableMethods {
  /** Set when the journal cannot be written, which is no fault of the tool's. */
  storeError: KeelsonError | undefined;
  readonly #run: Run;
  readonly #open: OpenCall;
  readonly #context: ToolContext;
  readonly #uses = new Map<string, number>();
  readonly #unreplayed: Set<string>;
  readonly #recordedWaits: Map<string, WaitRecord & { outcome?: WaitOutcome; order: number }>;
  readonly #waits: WaitRecord[] = [];
  readonly #replayedWaits: { order: number; end(): void }[] = [];
  #isEndingWait = false;
  #counts = { steps: 0, waits: 0, running: 0 };
  #cancelCheck = (): void => {};
  /** Once set, nothing new starts, and the execution ends in this way when its running steps have. */
  #ending: (() => unknown) | undefined;
  #finish: (ending: () => unknown) => void = () => {};

  constructor(run: Run, open: OpenCall, context: ToolContext) {
    this.#run = run;
    this.#open = open;
    this.#context = context;
    this.#unreplayed = new Set(Object.keys(open.steps ?? {}));
    this.#recordedWaits = new Map(open.waits?.map((wait, order) => [wait.key, { ...wait, order }]));
  }

  /** Settles as the tool does, or rejects with a `Suspension`. */
  async execute(start: () => unknown): Promise<unknown> {
    const { signal } = Object.assign(this.#context, { step: this.step, sleep: this.sleep, waitFor: this.waitFor });
    const ended = new Promise<() => unknown>((resolve) => {
      this.#finish = resolve;
    });
    signal.addEventListener("abort", () =>
      this.#fail(() =>
        this.#run.signal.aborted ? new Suspension({ status: "aborted" }) : new Error(stepReport(this.#open)),
      ),
    );
    new Promise((resolve) => resolve(start())).then(
      (value) => this.#end(() => value),
      (error) => this.#fail(() => error),
    );
    return (await ended)();
  }

  readonly step = async <Value>(
    name: string,
    work: (context: StepContext) => Value | Promise<Value>,
    { replaySafe = false }: { replaySafe?: boolean } = {},
  ): Promise<Value> => {
    if (this.#ending) return never();
    const nth = this.#use("step", name);
    if (typeof work !== "function") throw misuse(`The step "${name}" needs a function: step(name, () => …).`);
    if (++this.#counts.steps > MOST_STEPS) throw misuse(`A call may have ${MOST_STEPS} steps. Do more in each.`);
    const key = stepKey(name, nth);
    const recorded = this.#open.steps?.[key];
    this.#unreplayed.delete(key);
    const outcome = recorded?.outcome ?? (await this.#runStep(name, nth, work, replaySafe));
    if (!outcome || this.#ending) return never();
    if (outcome.error) throw Object.assign(new Error(outcome.error.message), outcome.error);
    return structuredClone(outcome.value) as Value;
  };

  readonly sleep = async (name: string, ms: number): Promise<void> => {
    await this.#wait("timer", name, checkTime(ms, `The time of the sleep "${name}"`));
  };

  readonly waitFor = async <Payload>(name: string, { timeoutMs, details }: WaitOptions = {}): Promise<Payload> => {
    const ms = timeoutMs === undefined ? undefined : checkTime(timeoutMs, `The timeoutMs of "${name}"`);
    return structuredClone(
      (await this.#wait("signal", name, ms, checkStorable(details, `The details of "${name}"`))).signal?.payload,
    ) as Payload;
  };

  async #runStep(
    name: string,
    nth: number,
    work: (context: StepContext) => unknown,
    replaySafe: boolean,
  ): Promise<StepOutcome | undefined> {
    const { session, clock, settings } = this.#run;
    const { callId, signal, idempotencyKey } = this.#context;
    const key = stepKey(name, nth);
    this.#counts.running++;
    try {
      if (!this.#open.steps?.[key] && this.#unreplayed.size > 0) await sleep(clock, 0);
      const obstacle = this.#obstacleTo(name, nth, replaySafe);
      if (obstacle) this.#fail(() => new Error(`${obstacle} ${stepReport(this.#open)}`));
      if (this.#ending) return undefined;

      session.record({ type: "step.start", callId, name, nth, replaySafe });
      await session.commit();
      session.journal.assertHeld();
      let outcome: StepOutcome;
      try {
        const context = { signal, idempotencyKey: `${idempotencyKey}-${fingerprint(key, 12)}` };
        const value = await asStep({ replay: this, name }, () => work(context));
        outcome = { value: checkStorable(value, `The step "${name}" ran, and its value`) };
      } catch (error) {
        // A step that an abort has cut short may or may not have taken effect.
        if (signal.aborted) return undefined;
        outcome = { error: { ...kindOf(error), message: settings.secrets.redact(messageOf(error)).slice(0, 10_000) } };
      }
      session.record({ type: "step.end", callId, name, nth, outcome });
      await session.commit();
      this.#run.onProgress?.();
      return outcome;
    } catch (error) {
      this.storeError = asStoreError(error);
      this.#fail(() => error);
      return undefined;
    } finally {
      this.#counts.running--;
      this.#check();
    }
  }

  #obstacleTo(name: string, nth: number, replaySafe: boolean): string | undefined {
    const { steps = {} } = this.#open;
    const begun = steps[stepKey(name, nth)];
    if (begun) return begun.replaySafe && replaySafe ? undefined : TO_MODEL.stepUnknown(stepLabel(begun));
    // The new step may be an old one under another name.
    const [missing = ""] = this.#unreplayed;
    return steps[missing] && TO_MODEL.stepsChanged(stepLabel(steps[missing]));
  }

  #wait(kind: "timer" | "signal", name: string, ms: number | undefined, details?: unknown): Promise<WaitOutcome> {
    if (this.#ending) return never();
    const key = `${kind}:${this.#use(kind, name)}:${name}`;
    if (++this.#counts.waits > MOST_WAITS) throw misuse(`A call may wait ${MOST_WAITS} times. Split the work.`);
    const { outcome, order = 0 } = this.#recordedWaits.get(key) ?? {};
    if (!outcome) {
      const until = ms === undefined ? undefined : this.#run.session.wallClock.now() + ms;
      this.#waits.push({ callId: this.#context.callId, key, kind, name, until, details });
      this.#check();
      return never();
    }
    return new Promise((resolve) => {
      this.#replayedWaits.push({ order, end: () => resolve(outcome) });
      this.#check();
    });
  }

  /** Waits end in their recorded order, each once the tool can get no further, so a race always has the same winner. */
  #endNextReplayedWait(): void {
    if (this.#isEndingWait) return;
    this.#isEndingWait = true;
    afterMicrotasks(() => {
      this.#isEndingWait = false;
      if (this.#counts.running > 0 || this.#ending) return;
      this.#replayedWaits
        .sort((a, b) => b.order - a.order)
        .pop()
        ?.end();
      this.#check();
    });
  }

  /** Which use of the name this is. */
  #use(kind: string, name: string): number {
    if (typeof name !== "string" || name === "" || name.length > LONGEST_NAME) {
      throw misuse(`A ${kind} needs a name of 1 to ${LONGEST_NAME} characters, as its first argument.`);
    }
    const outer = currentStepOf(this);
    if (outer !== undefined) {
      throw misuse(
        `The ${kind} "${name}" is inside the step "${outer}", which a replay skips. Move it out of that step.`,
      );
    }
    const nth = (this.#uses.get(`${kind}:${name}`) ?? 0) + 1;
    this.#uses.set(`${kind}:${name}`, nth);
    return nth;
  }

  #fail(error: () => unknown): void {
    this.#end(() => {
      throw error();
    });
  }

  #end(ending: () => unknown): void {
    this.#ending ??= ending;
    this.#check();
  }

  /** The tool is suspended once it has asked for a wait, and has then had a moment in which it started no step. */
  #check(): void {
    this.#cancelCheck();
    if (this.#counts.running > 0) return;
    if (this.#ending) this.#finish(this.#ending);
    else if (this.#replayedWaits.length > 0) this.#endNextReplayedWait();
    else if (this.#waits.length > 0) {
      this.#cancelCheck = this.#run.clock.after(0, () => {
        if (this.#counts.running === 0) this.#fail(() => suspend(this.#run, this.#open, this.#waits));
      });
    }
  }
}

function checkTime(ms: unknown, what: string): number {
  if (typeof ms === "number" && ms >= 0 && ms <= LONGEST_WAIT_MS) return Math.ceil(ms);
  throw misuse(`${what} must be a number of milliseconds, from 0 to 100 years, and is ${messageOf(ms)}.`);
}

/** What a tool may branch on, so it must be the same in a replay. */
function kindOf(error: unknown): { name?: string; code?: string } {
  try {
    const { name, code } = error as Record<string, unknown>;
    return { ...(typeof name === "string" && { name }), ...(typeof code === "string" && { code }) };
  } catch {
    return {};
  }
}
