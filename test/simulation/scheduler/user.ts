// The application and its people: they send messages and signals, answer calls, deploy, and put right what is blocked.
import type { RunEvent } from "../../../src/core/events.ts";
import { Refusal, type RefusalKind } from "../../../src/core/refusal.ts";
import type { PendingCall } from "../../../src/core/run.ts";
import type { Runner, StoredRun } from "../../../src/index.ts";
import { promptOf } from "./model.ts";
import { DAY_MS, type Message, type Plan, type SignalPlan, type Task, type Version } from "./plan.ts";
import { checkNothingIsStuck } from "./progress.ts";
import type { Workers } from "./workers.ts";
import type { World } from "./world.ts";

/** Longer than any tool, request, freeze or retry, and shorter than the scheduler's own second looks. */
const QUIET_MS = 20_000;

export type Views = Map<Message, StoredRun>;

export class User {
  readonly #world: World;
  readonly #workers: Workers;
  /** The tasks that someone is about to answer. */
  readonly #answering = new Set<string>();
  /** By session, the signals that found it empty, because its first run had ended without beginning. */
  readonly #unsent = new Map<string, readonly SignalPlan[]>();
  #errands = 0;

  constructor(world: World, workers: Workers) {
    this.#world = world;
    this.#workers = workers;
    workers.onEvent = (event) => this.#hear(event);
  }

  /** Resolves, once every run has ended, to how the run of each message came out. */
  async finish(): Promise<Views> {
    const world = this.#world;
    for (const session of world.plan.sessions) this.#meanwhile(this.#converse(session));
    this.#meanwhile(this.#deployAll());
    for (let waitMs = QUIET_MS; ; ) {
      await world.sleep(waitMs);
      const quietMs = world.clock.now() - world.lastActivity;
      waitMs = Math.min(Math.max(QUIET_MS, 3 * quietMs), DAY_MS);
      if (quietMs < QUIET_MS || !this.#workers.areAllUp) continue;
      const since = world.lastActivity;
      const views = await this.#look();
      if (world.lastActivity !== since) continue;
      checkNothingIsStuck(world, views);
      if (world.problems.length > 0) return views;
      const isOpen = [...views.values()].some(({ status }) => ["queued", "running", "paused"].includes(status));
      if (!(await this.#attendTo(views)) && !isOpen && this.#errands === 0) return views;
    }
  }

  #meanwhile(errand: Promise<unknown>): void {
    this.#errands++;
    errand
      .catch((error) => this.#world.check(false, `the runner threw: ${error.stack}`))
      .finally(() => this.#errands--);
  }

  /** `undefined` when it is refused in the way that the user must reckon with. */
  #try<Value>(
    what: string,
    work: (runner: Runner) => Promise<Value>,
    kind: RefusalKind = "conflict",
  ): Promise<Value | undefined> {
    return this.#workers.call(what, work).catch((error) => {
      if (!(error instanceof Refusal && error.kind === kind)) throw error;
      this.#world.log("refused", () => error.message);
      return undefined;
    });
  }

  async #converse({ id, messages, signals }: Plan["sessions"][number]): Promise<void> {
    const world = this.#world;
    let host = "";
    for (const message of messages) {
      await world.sleep(message.afterMs);
      const [runId, again] = await Promise.all([
        this.#send(message, host),
        message.isSentTwice && this.#send(message, host),
      ]);
      world.check(!runId || !again || again === runId, "one idempotency key made two runs");
      const accepted = runId || again;
      if (!accepted) continue;
      world.accepted.set(message.id, accepted);
      world.seen.add(`mode ${message.mode}`);
      if (!host) this.#meanwhile(this.#signal(id, signals));
      if (message.mode !== "steer_run") host = accepted;
      if (message.abortAfterMs !== undefined) this.#meanwhile(this.#abort(message, accepted));
    }
  }

  async #send(message: Message, host: string): Promise<string | undefined> {
    const { id: idempotencyKey, sessionId, mode, whilePaused, delayMs } = message;
    const [what, prompt] = [`send ${message.id}`, promptOf(message)];
    if (mode === "steer_run") {
      return (await this.#try(what, ({ runs }) => runs.steer(host, prompt, { idempotencyKey })))?.messageId;
    }
    const options = {
      agent: "desk",
      context: sessionId,
      sessionId,
      prompt,
      mode,
      whilePaused,
      delayMs,
      idempotencyKey,
    };
    return (await this.#workers.call(what, (runner) => runner.submit(options))).runId;
  }

  async #abort({ id, abortAfterMs = 0, resumesAfterAbort }: Message, runId: string): Promise<void> {
    const world = this.#world;
    await world.sleep(abortAfterMs);
    world.aborted.add(id);
    const { status } = await this.#workers.call(`abort ${id}`, ({ runs }) => runs.abort(runId));
    if (status === "aborted" && resumesAfterAbort) await this.#resume(id, runId);
  }

  async #resume(id: string, runId: string): Promise<boolean> {
    this.#world.resumed.add(id);
    const resumed = await this.#try(`resume ${id}`, ({ runs }) => runs.resume(runId));
    if (resumed) this.#world.seen.add("resume");
    return resumed !== undefined;
  }

  async #signal(sessionId: string, signals: readonly SignalPlan[]): Promise<void> {
    const world = this.#world;
    for (const [index, { id, name, afterMs, againMs }] of signals.entries()) {
      const send = (): Promise<unknown> =>
        this.#try(`signal ${id}`, (runner) => runner.signal({ sessionId, name, id, payload: id }), "not_found");
      await world.sleep(afterMs);
      if (againMs !== undefined) this.#meanwhile(world.sleep(againMs).then(send));
      const existed = world.entriesOf(sessionId).length > 0;
      if (await send()) world.signalled.set(id, world.clock.now());
      else {
        world.check(!existed, "a signal for a session that exists was refused");
        return void this.#unsent.set(sessionId, signals.slice(index));
      }
    }
  }

  #hear(event: RunEvent): void {
    if (event.type === "approval.needed") this.#meanwhile(this.#answer(event.runId, event));
    if (event.type !== "run.end") return;
    const { runId, pending = [], status, reason } = event.result;
    this.#world.seen.add(`${status}${reason ? ` by ${reason}` : ""}`);
    for (const call of pending) this.#meanwhile(this.#answer(runId, call));
  }

  async #answer(runId: string, { callId, args }: PendingCall): Promise<void> {
    const world = this.#world;
    const { id, tool, verdict, answerMs } = world.tasks.get((args as { task: string }).task) as Task;
    // A child's own events name a run that is not a stored one.
    if (this.#answering.has(id) || !world.inbox.jobs.has(runId)) return;
    this.#answering.add(id);
    await world.sleep(answerMs);
    world.answers.sent.add(id);
    const decision = {
      approved: verdict !== "deny",
      args: verdict === "change" ? { task: id, changed: true } : undefined,
    };
    const stored = await this.#try(`answer ${id}`, ({ runs }) =>
      tool === "ask" ? runs.answer(runId, { [callId]: `${id} done` }) : runs.decide(runId, { [callId]: decision }),
    );
    if (stored) world.answers.stored.add(id);
    if (stored) world.seen.add(tool === "ask" ? "external result" : `decision: ${verdict}`);
    if (stored && tool === "pay" && world.dice.chance(0.2)) {
      const other = await this.#try(`overrule ${id}`, ({ runs }) =>
        runs.decide(runId, { [callId]: !decision.approved }),
      );
      world.check(!other, "a second decision overruled the first");
    }
    this.#answering.delete(id);
  }

  async #deployAll(): Promise<void> {
    for (const { afterMs, version, drainMs } of this.#world.plan.deploys) {
      await this.#world.sleep(afterMs);
      await this.#deploy(version, drainMs);
    }
  }

  async #deploy(version: Version, drainMs: number): Promise<void> {
    this.#world.version = version;
    this.#world.disturb(`deploy: ${version}`);
    await this.#workers.close(drainMs);
  }

  async #look(): Promise<Views> {
    const views: Views = new Map();
    for (const message of this.#world.messages) {
      const runId = this.#world.accepted.get(message.id);
      const view = runId && (await this.#workers.call("", ({ runs }) => runs.get(runId)));
      this.#world.check(!runId || view, "a run that was accepted is unknown");
      if (view) views.set(message, view);
    }
    return views;
  }

  /** Answers the calls whose events were lost, and mends what blocks a run. Says whether it did anything. */
  async #attendTo(views: Views): Promise<boolean> {
    const world = this.#world;
    if (world.version === "no agent") return this.#deploy("first", 0).then(() => true);
    for (const [sessionId, signals] of this.#unsent) {
      if (world.entriesOf(sessionId).length > 0 && this.#unsent.delete(sessionId))
        this.#meanwhile(this.#signal(sessionId, signals));
    }
    for (const [{ id }, view] of views) {
      if (view.status === "paused")
        for (const call of view.pending ?? []) this.#meanwhile(this.#answer(view.runId, call));
      if (view.status !== "blocked") continue;
      if (view.reason === "crash_loop") world.isMended = true;
      if (await this.#resume(id, view.runId)) return true;
    }
    return false;
  }
}
