// The user: starts the job, interferes with it, and does what each stop asks until the job is done.
import { sleep } from "../../src/core/clock.ts";
import type { PendingCall, RunResult } from "../../src/core/run.ts";
import type { ResumeOptions, RunHandle, Runner } from "../../src/index.ts";
import type { Dice } from "./dice.ts";
import { earlierConversation, PROMPT } from "./model.ts";
import type { Intervention } from "./plan.ts";
import { Process } from "./process.ts";
import type { Providers } from "./providers.ts";
import { SESSION, type World } from "./world.ts";

const HOUR = 3_600_000;
const MOST_TRIES = 30;
const NO_LIMITS = { maxSteps: null, maxTokens: null, maxCostUsd: null, maxDurationMs: null };
/** Half a second for a tool to wind down, at each level of child run, and a few writes. */
const ABORT_MS = 2_000;

export class User {
  readonly #dice: Dice;
  #process: Process;
  #handle: RunHandle | undefined;
  #abortedAt: number | undefined;
  #closing = false;
  #runNumber = 1;
  #deploys = 0;
  #changes: Pick<ResumeOptions, "approvals" | "limits"> = {};

  constructor(
    private readonly world: World,
    private readonly providers: Providers,
  ) {
    this.#dice = world.dice.split();
    this.#process = new Process(world, providers);
    world.watch((what, count) => {
      for (const planned of world.plan.interventions) {
        if (planned.on !== what || planned.count !== count) continue;
        world.clock.after(planned.afterMs, () => this.#intervene(planned));
      }
    });
  }

  async finishJob(): Promise<RunResult | undefined> {
    let last: RunResult | "killed" | undefined;
    const { neighbour } = this.world.plan;
    if (neighbour) await sleep(this.world.clock, neighbour.leadMs);
    for (let tries = 0; tries < MOST_TRIES && this.world.problems.length === 0; tries++) {
      if (this.#closing || !this.#process.alive) await this.#restart();
      last = await this.#ask(await this.#process.runner, last);
      if (last === "killed") continue;
      if (last.status !== "completed") await this.#answer(last);
      else return this.#process.exit().then(() => last as RunResult);
    }
    this.world.check(this.world.problems.length > 0, `the job was not done after ${MOST_TRIES} tries`);
    return undefined;
  }

  giveUp(): void {
    this.#process.kill();
  }

  async #restart(): Promise<void> {
    await this.#process.exit();
    await sleep(this.world.clock, this.#dice.pick([0, 1_000, HOUR]));
    if (this.world.disturbed) this.world.deploy = this.world.plan.deploys[this.#deploys++] ?? this.world.deploy;
    if (this.world.deploy !== "none") this.world.seen.add(`deploy: ${this.world.deploy}`);
    this.#process = new Process(this.world, this.providers);
    this.#closing = false;
  }

  async #ask(runner: Runner, last: RunResult | "killed" | undefined): Promise<RunResult | "killed"> {
    const { world } = this;
    const { plan, clock } = world;
    if (last === "killed" && plan.startsAnew) this.#runNumber += 1;
    const runId = `run${this.#runNumber}`;
    let ends = 0;
    const options = {
      sessionId: SESSION,
      runId,
      approve: plan.approvals === "inline" ? (call: PendingCall) => this.#ponder(call) : undefined,
      onEvent: ({ type }: { type: string }) => void (type === "run.end" && ends++),
    };
    const isStored = world
      .entriesOf(SESSION)
      .some((entry) => entry.type === "message" && "runId" in entry.message && entry.message.runId === runId);
    // After a crash, repeating the call is as good as a resume.
    const starts = !isStored || (last === "killed" && this.#dice.chance(0.5));
    world.log(starts ? "start" : "resume", () => this.#changes);
    this.#abortedAt = undefined;
    this.#handle = starts
      ? runner.start({
          ...options,
          history: this.#runNumber === 1 ? earlierConversation(plan) : [],
          prompt: PROMPT,
          limits: plan.limits,
          ...(plan.neighbour && { sampling: { temperature: 0.5 }, maxOutputTokens: 900 }),
        })
      : runner.startResume({ ...options, ...this.#changes });
    const result = await Promise.race([this.#handle.result, this.#process.killed]);
    this.#handle = undefined;
    if (result === "killed" || !this.#process.alive) return "killed";
    world.check(ends === 1, `a run emitted run.end ${ends} times`);
    world.check(clock.now() - (this.#abortedAt ?? Infinity) <= ABORT_MS, "an abort did not take effect at once");
    world.check(result.durationMs <= world.elapsedMs(), "a run counted more time than has passed");
    return result;
  }

  async #answer({ status, reason, message, pending = [] }: RunResult): Promise<void> {
    const { world } = this;
    const { plan, clock } = world;
    world.seen.add(`${status}${reason ? ` by ${reason}` : ""}`);
    world.check(message && !message.includes("secret-key"), "a stop does not explain itself, or shows a key");
    if (status === "paused") {
      world.check(pending.length > 0, "a run paused with nothing pending");
      await sleep(clock, this.#dice.pick([0, 5_000, 100_000]));
      const answered = pending.slice(0, this.#dice.between(1, pending.length));
      this.#changes.approvals = Object.fromEntries(answered.map((call) => [call.callId, this.#decide(call)]));
      this.#closing ||= this.#dice.chance(0.5);
    } else if (status === "aborted" || reason === "store_error") {
      world.check(world.disturbed, `a run that nothing disturbed ended as ${status}`);
    } else if (reason === "budget") {
      world.check(Object.keys(plan.limits).length > 0, "a run with no limits was stopped by one");
      this.#changes.limits = NO_LIMITS;
    } else {
      world.check(plan.weather === "storm", `a run whose faults were within budget stopped: ${reason}`);
      world.weather = "calm";
      await sleep(clock, HOUR);
    }
  }

  async #ponder(call: PendingCall): Promise<boolean> {
    await sleep(this.world.clock, this.#dice.pick([0, 300, 70_000]));
    return this.#decide(call);
  }

  #decide({ args, expiresAt = Infinity }: PendingCall): boolean {
    const { world } = this;
    const task = world.tasks.get((args as { task: string }).task);
    // Once the clock has been set, the user cannot tell whether an answer is in time.
    const inTime = world.wallTime() < expiresAt || world.plan.clockJumps.length > 0;
    if (task?.approved && inTime) world.approved.add(task.id);
    return task?.approved === true;
  }

  #intervene({ kind }: Intervention): void {
    const { world } = this;
    const handle = this.#handle;
    const process = this.#process;
    if (!handle || !process.alive) return;
    if (kind === "steer") return void this.#steer(handle, process);
    world.disturb(kind);
    this.#abortedAt ??= world.clock.now();
    this.#closing ||= kind === "shutdown";
    if (kind === "crash") process.kill();
    else if (kind === "abort") handle.abort();
    else void process.runner.then((runner) => runner.close());
  }

  async #steer(handle: RunHandle, process: Process): Promise<void> {
    const text = `Steering message ${this.#dice.between(1e8, 1e9)}.`;
    this.world.log("steer", () => text);
    try {
      if ((await handle.steer(text)) && process.alive) this.world.steers.push(text);
    } catch (error) {
      this.world.check(/ended/.test(`${error}`) || this.world.disturbed, `steering failed: ${error}`);
    }
  }
}
