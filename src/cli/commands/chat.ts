import { createInterface } from "node:readline";
import { checkRunRequest } from "../../config/run-shape.ts";
import { systemClock } from "../../core/clock.ts";
import { KeelsonError } from "../../core/errors.ts";
import type { RunRequest, RunResult } from "../../core/run.ts";
import { newId } from "../../runner/ids.ts";
import type { Runner } from "../../runner/types.ts";
import { withAgent } from "../agent.ts";
import { defineCommand, EXIT } from "../command.ts";
import { compactSession } from "../compact.ts";
import { AGENT_FLAGS, LIMIT_FLAGS, limitsOf, PLACE_FLAGS, PROMPT_FLAGS } from "../flags.ts";
import { say, stdoutClosed } from "../output.ts";
import { tidy } from "../prompt.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { shellWord } from "../terminal/format.ts";
import { readEntry } from "../terminal/input.ts";
import { describeCompaction } from "../terminal/progress.ts";
import { showNextStep, type WatchFlags, watchRun } from "../watch.ts";

const GUIDE = `/new       start another session
/resume    go on with a run that stopped
/compact   summarise the older turns
/exit      leave, as Ctrl-D does
End a line with \\ to write more. Ctrl-C stops the run that is under way.`;

export default defineCommand({
  usage: ["[options]"],
  about: `A conversation: each message is a run in one session. Piped in, each line is a message.\n\n${GUIDE}`,
  flags: {
    session: { value: "ID", short: "s", help: "Go on from this session's history (default: a new session)" },
    ...AGENT_FLAGS,
    ...PROMPT_FLAGS,
    ...LIMIT_FLAGS,
    ...PLACE_FLAGS,
  },
  async run(flags) {
    const request = checkRunRequest({ system: flags.system, thinking: flags.thinking, limits: limitsOf(flags) });
    const settings = await loadSettings(flags);
    const model = requireModel(settings);
    if (flags.model) request.model = model;
    return withStore(flags, (store) =>
      withAgent(flags, settings, store, (runner) => new Chat(runner, flags, request).converse()),
    );
  },
});

async function* typedMessages(): AsyncIterable<string> {
  const history: string[] = [];
  for (;;) {
    const entry = await readEntry("> ", { history });
    if (entry === undefined) return;
    yield entry;
  }
}

class Chat {
  readonly #runner: Runner;
  readonly #flags: WatchFlags;
  readonly #request: RunRequest;
  #sessionId: string;

  constructor(runner: Runner, flags: WatchFlags, request: RunRequest) {
    this.#runner = runner;
    this.#flags = flags;
    this.#request = request;
    this.#sessionId = flags.session ?? newId("s", systemClock);
  }

  async converse(): Promise<number> {
    const typed = process.stdin.isTTY === true;
    say(`${this.#runner.settings.model} · session ${this.#sessionId}${typed ? " · /help" : ""}`);
    for await (const entry of typed
      ? typedMessages()
      : createInterface({ input: process.stdin, crlfDelay: Infinity })) {
      const message = tidy(entry);
      if (/^\/(exit|quit)$/.test(message)) break;
      if (!message) continue;
      const { result, signal } = await interruptibly(async (signal) => ({
        result: await this.#answer(message, signal),
        signal,
      }));
      // A person can put things right and go on. A script's next line would build on work that was not done.
      const mustEnd = !typed || stdoutClosed.aborted || (signal.aborted && signal.reason !== "SIGINT");
      if (!result || result.status === "completed") continue;
      if (mustEnd) {
        showNextStep(this.#flags, result);
        return EXIT[result.status];
      }
      say("Type /resume to go on, or a new message.");
    }
    if (typed) say(`To come back: keelson chat --session ${shellWord(this.#sessionId)}`);
    return EXIT.completed;
  }

  async #answer(message: string, signal: AbortSignal): Promise<RunResult | undefined> {
    const sessionId = this.#sessionId;
    const runner = this.#runner;
    const flags = { ...this.#flags, session: sessionId };
    try {
      if (!/^\/[a-z]+$/.test(message)) {
        const options = { ...this.#request, sessionId, prompt: message };
        return await watchRun(flags, signal, (live) => runner.run({ ...options, ...live }));
      }
      if (message === "/resume") return await watchRun(flags, signal, (live) => runner.resume({ sessionId, ...live }));
      if (message === "/compact") await this.#compact(signal);
      else if (message === "/new") this.#startAfresh();
      else say(GUIDE);
    } catch (error) {
      if (!(error instanceof KeelsonError && process.stdin.isTTY)) throw error;
      say(error.message);
    }
    return undefined;
  }

  async #compact(signal: AbortSignal): Promise<void> {
    const report = await compactSession(this.#runner, this.#sessionId, signal);
    if (report) say(describeCompaction(report));
  }

  #startAfresh(): void {
    this.#sessionId = newId("s", systemClock);
    say(`session ${this.#sessionId}`);
  }
}
