// One run, from the side of the person or the program that started it.
import type { RunEvent } from "../core/events.ts";
import type { RunResult } from "../core/run.ts";
import type { Runner } from "../runner/runner.ts";
import type { LiveOptions, ResumeOptions } from "../runner/types.ts";
import type { BuiltinObserver } from "../tools/builtins/types.ts";
import { PROGRAM } from "./command.ts";
import type { AgentFlags, OutputFlags, PlaceFlags } from "./flags.ts";
import { printJson, say, stdoutClosed, write } from "./output.ts";
import { answerQuestions, describeQuestion, questionsOf } from "./questions.ts";
import { paintCall } from "./terminal/call.ts";
import { Display } from "./terminal/display.ts";
import { shellWord } from "./terminal/format.ts";
import type { Keyboard } from "./terminal/input/types.ts";

export type WatchFlags = PlaceFlags & AgentFlags & OutputFlags & { session?: string; "no-context-files"?: boolean };
type Live = Pick<LiveOptions, "signal" | "onEvent" | "approve">;

/** How a run goes on once the person has answered a server's question. */
interface Resumer extends Pick<Runner, "signal"> {
  resume(options: ResumeOptions): Promise<RunResult>;
}

/** Of the run that is being shown, or else of the last. */
let watched: Display | undefined;

export const toolObserver: BuiltinObserver = {
  onOutput: (_callId, text) => watched?.show((progress) => progress.output(text)),
  onPlan: (callId, change) => watched?.show((progress) => progress.changes.set(callId, change)),
};

function canAsk(): boolean {
  return process.stderr.isTTY === true && process.stdin.isTTY === true;
}

/** For what a person should know before a run starts. With both --events and --json, stderr holds only events. */
export function warnerFor({ events, json }: OutputFlags): (message: string) => void {
  return (message) => (events && json ? printJson({ type: "notice", message }, "stderr") : say(message));
}

/** Starts a run, shows it as the flags say, and prints its result. */
export async function watchRun(
  flags: WatchFlags,
  runner: Resumer,
  signal: AbortSignal,
  start: (live: Live) => Promise<RunResult>,
  keyboard?: Keyboard,
): Promise<RunResult> {
  const { json, events, yes, quiet } = flags;
  const display = new Display({ answer: !json && !events, quiet: quiet || events });
  watched = display;
  let isSessionKnown = Boolean(flags.session);
  function onEvent(event: RunEvent): void {
    // With --json, stdout is for the one object.
    if (events) printJson(event, json ? "stderr" : "stdout");
    if (events && json) return;
    if (event.type === "run.start" && !isSessionKnown) {
      isSessionKnown = true;
      display.show(({ screen }) => screen.line(`session ${event.sessionId}`, "dim"));
    }
    display.show((progress) => progress.show(event));
  }
  const approve: Live["approve"] = async (call, stop) => {
    if (yes || !canAsk()) return yes;
    const { askPerson } = await import("./terminal/approval.ts");
    const progress = await display.ready();
    const change = progress.changes.get(call.callId);
    const onShown = (): void => {
      progress.reviewed = change;
    };
    const answer = await askPerson({ call, change, screen: progress.screen, keyboard, signal: stop, onShown });
    if (typeof answer === "object" && !answer.approved) progress.denied.add(call.callId);
    return answer;
  };

  const live = { signal: AbortSignal.any([signal, stdoutClosed]), onEvent, approve };
  let result = await start(live);
  while (canAsk() && questionsOf(result).length > 0) {
    const { screen } = await display.ready();
    if (!(await answerQuestions(result, runner, { screen, signal, keyboard }))) break;
    result = await runner.resume({ sessionId: result.sessionId, ...live });
  }
  if (json) printJson(result);
  if (!(events && json)) (await display.ready()).finish(result);
  return result;
}

/** The command that goes on with a session, with the flags that it needs again. The database URL is a secret. */
function resumeCommand(flags: WatchFlags, sessionId: string): string {
  const again = [
    ["session", sessionId],
    ["config", flags.config],
    ["state-dir", flags["state-dir"]],
  ];
  const words = again.flatMap(([flag, value]) =>
    value ? `--${flag}${value.startsWith("-") ? "=" : " "}${shellWord(value)}` : [],
  );
  return [
    `${PROGRAM} resume`,
    ...words,
    ...(flags.database ? ["--database URL"] : []),
    ...(flags["no-context-files"] ? ["--no-context-files"] : []),
    ...(flags.yes ? ["--yes"] : []),
  ].join(" ");
}

/** Says how to go on with a run that did not complete. */
export async function showNextStep(flags: WatchFlags, result: RunResult): Promise<void> {
  const { status, reason, sessionId, pending = [] } = result;
  if (status === "completed" || reason === "hook_block" || flags.events) return;
  const resume = resumeCommand(flags, sessionId);
  for (const call of pending) {
    const id = shellWord(call.callId);
    write("stderr", `\n${await paintCall(call, (await watched?.ready())?.changes.get(call.callId))}\n`);
    say(`To allow it:  ${resume} --approve ${id}\nTo refuse it: ${resume} --deny ${id}`);
  }
  if (pending.length > 0) return;
  const higher = reason === "budget" ? "\n  with a higher --max-steps, --max-tokens, --max-cost or --max-duration" : "";
  const questions = questionsOf(result);
  for (const { question } of questions) say(describeQuestion(question));
  say(`${questions.length > 0 ? "To answer, on a terminal" : "To go on"}: ${resume}${higher}`);
}
