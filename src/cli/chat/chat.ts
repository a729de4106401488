import { createInterface } from "node:readline";
import { systemClock } from "../../core/clock.ts";
import { KeelsonError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { textOf } from "../../core/messages.ts";
import type { RunRequest, RunResult } from "../../core/run.ts";
import type { Runner } from "../../runner/runner.ts";
import type { LiveOptions, ResumeOptions, RunHandle } from "../../runner/types.ts";
import { PROGRAM } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { say, stdoutClosed } from "../output.ts";
import { tidy } from "../prompt.ts";
import { interruptibly } from "../signals.ts";
import { stripControls } from "../terminal/controls.ts";
import { shellWord } from "../terminal/format.ts";
import type { Keyboard } from "../terminal/input/types.ts";
import { showNextStep, type WatchFlags, watchRun } from "../watch.ts";
import { type Conversation, carryOut, commandOf } from "./commands.ts";

export class Chat implements Conversation {
  readonly runner: Runner;
  sessionId: string;
  request: RunRequest;
  readonly #flags: WatchFlags;
  /** Absent when the messages are piped in. */
  #keyboard: Keyboard | undefined;
  /** Entered during a run that could not take it. */
  readonly #postponed: string[] = [];

  constructor(runner: Runner, flags: WatchFlags, request: RunRequest) {
    this.runner = runner;
    this.request = request;
    this.sessionId = flags.session ?? newId("s", systemClock);
    this.#flags = flags;
  }

  async converse(): Promise<number> {
    const isTyped = process.stdin.isTTY === true;
    say(`${this.runner.settings.model} · session ${this.sessionId}${isTyped ? " · /help" : ""}`);
    if (!isTyped) return this.#answerAll(createInterface({ input: process.stdin, crlfDelay: Infinity }));

    const { openKeyboard } = await import("../terminal/input/index.ts");
    const keyboard = await openKeyboard(await this.#earlierPrompts());
    this.#keyboard = keyboard;
    const code = await this.#answerAll(this.#typed(keyboard)).finally(() => keyboard.close());
    const sandbox = this.#flags.sandbox ? " --sandbox" : "";
    if (code === EXIT.completed) say(`To come back: ${PROGRAM} chat --session ${shellWord(this.sessionId)}${sandbox}`);
    return code;
  }

  async #earlierPrompts(): Promise<string[]> {
    const session = this.#flags.session ? await this.runner.sessions.read(this.sessionId) : undefined;
    const prompts = session?.messages.filter((message) => message.role === "user" && message.runId) ?? [];
    return prompts.map(({ content }) => stripControls(textOf(content)));
  }

  async *#typed(keyboard: Keyboard): AsyncIterable<string> {
    for (;;) {
      const entry = this.#postponed.shift() ?? (await keyboard.read());
      if (entry === undefined) return;
      yield entry;
    }
  }

  async #answerAll(entries: AsyncIterable<string>): Promise<number> {
    for await (const entry of entries) {
      const message = tidy(entry);
      if (/^\/(exit|quit)$/i.test(message)) break;
      if (!message) continue;
      const { result, signal } = await interruptibly(async (signal) => ({
        result: await this.#answer(message, signal),
        signal,
      }));
      if (!result || result.status === "completed") continue;
      // A person can put things right and go on. A script's next line would build on work that was not done.
      if (!this.#keyboard || stdoutClosed.aborted || (signal.aborted && signal.reason !== "SIGINT")) {
        await showNextStep(this.#flags, result);
        return EXIT[result.status];
      }
      say("Type /resume to go on, or a new message.");
    }
    return EXIT.completed;
  }

  async #answer(message: string, signal: AbortSignal): Promise<RunResult | undefined> {
    const { runner, sessionId, request } = this;
    const command = commandOf(message);
    try {
      if (!command)
        return await this.#watch(signal, (live) => runner.start({ ...request, sessionId, prompt: message, ...live }));
      if (command.name === "resume" && command.argument === "") {
        return await this.#watch(signal, (live) => runner.startResume({ sessionId, model: request.model, ...live }));
      }
      await carryOut(command, this, signal);
    } catch (error) {
      if (!(error instanceof KeelsonError && this.#keyboard)) throw error;
      say(error.message);
    }
    return undefined;
  }

  #watch(signal: AbortSignal, start: (live: LiveOptions) => RunHandle): Promise<RunResult> {
    const keyboard = this.#keyboard;
    const follow = (handle: RunHandle): Promise<RunResult> => {
      const ended = new AbortController();
      const steering = keyboard && this.#steer(handle, keyboard, ended.signal);
      return handle.result.finally(() => {
        ended.abort();
        return steering;
      });
    };
    const resumer = {
      signal: this.runner.signal,
      resume: (options: ResumeOptions) => follow(this.runner.startResume(options)),
    };
    const flags = { ...this.#flags, session: this.sessionId };
    return watchRun(flags, resumer, signal, (live) => follow(start(live)), keyboard);
  }

  /** A command waits for the run's end, and so does all that follows it. */
  async #steer(handle: RunHandle, keyboard: Keyboard, ended: AbortSignal): Promise<void> {
    const steer = async (message: string): Promise<boolean> => handle.steer(message);
    for (let entry = await keyboard.read(ended); entry !== undefined; entry = await keyboard.read(ended)) {
      const message = tidy(entry);
      if (!message) continue;
      const mustWait = commandOf(message) !== undefined || this.#postponed.length > 0;
      if (mustWait || !(await steer(message).catch(() => false))) this.#postponed.push(message);
      if (mustWait) say("That waits until the run has ended.");
    }
  }
}
