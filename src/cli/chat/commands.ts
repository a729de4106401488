// The `/commands` of a chat.
import { existsSync } from "node:fs";
import { unwrap } from "../../config/pasted.ts";
import { checkRunModel } from "../../config/resolve.ts";
import { systemClock } from "../../core/clock.ts";
import { newId } from "../../core/ids.ts";
import { nearest } from "../../core/nearest.ts";
import type { RunRequest } from "../../core/run.ts";
import type { Runner } from "../../runner/runner.ts";
import { compactSession } from "../compact.ts";
import { say } from "../output.ts";
import { count, spending } from "../terminal/format.ts";
import { describeCompaction } from "../terminal/progress.ts";

/** What a command may read and change. */
export interface Conversation {
  readonly runner: Runner;
  sessionId: string;
  request: RunRequest;
}

export interface ChatCommand {
  name: string;
  argument: string;
}

type Action = (conversation: Conversation, argument: string, signal: AbortSignal) => void | Promise<void>;

export const GUIDE = `/new          start another session
/resume       go on with a stopped run
/model [P/M]  show or change the model
/usage        tokens and cost so far
/compact      summarise the older turns
/help         show this
/exit         leave, as Ctrl-D does
A message typed during a run steers it,
and Ctrl-C stops it. For more lines, use
Alt-Enter, or end a line with \\.
The up arrow recalls earlier messages.`;

const ACTIONS: Record<string, Action> = {
  help: () => say(GUIDE),
  new(conversation) {
    conversation.sessionId = newId("s", systemClock);
    say(`session ${conversation.sessionId}`);
  },
  model({ runner: { settings }, request }, argument) {
    if (argument) request.model = checkRunModel(unwrap(argument), settings, process.env);
    say(`model ${request.model ?? settings.model}`);
  },
  async usage({ runner, sessionId }) {
    const session = (await runner.sessions.list({ search: sessionId })).find(({ id }) => id === sessionId);
    say(session ? `${count(session.runs, "run")} · ${spending(session.usage)}` : "Nothing is spent yet.");
  },
  async compact({ runner, sessionId }, _argument, signal) {
    const report = await compactSession(runner, sessionId, signal);
    if (report) say(describeCompaction(report));
  },
};

/** The chat itself carries out the last three. */
const NAMES = [...Object.keys(ACTIONS), "resume", "exit", "quit"];

/** `undefined` for a message, which may start with a path such as /tmp or /src/a.ts. */
export function commandOf(message: string): ChatCommand | undefined {
  const [, name, argument = ""] = /^\/([\w?-]*)(?:\s+(.*))?$/s.exec(message) ?? [];
  if (name === undefined) return undefined;
  const isPath = argument !== "" && !NAMES.includes(name) && existsSync(`/${name}`);
  return isPath ? undefined : { name: name.toLowerCase(), argument };
}

export async function carryOut(
  { name, argument }: ChatCommand,
  conversation: Conversation,
  signal: AbortSignal,
): Promise<void> {
  const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
  if (action && (argument === "" || name === "model")) return action(conversation, argument, signal);
  const meant = nearest(name, NAMES);
  const problem = NAMES.includes(name) ? `/${name} takes nothing after it.` : `There is no /${name}.`;
  const cure = meant && meant !== name ? `Did you mean /${meant}?` : "/help lists the commands.";
  say(`${problem} ${cure} To send it as a message, start with a space.`);
}
