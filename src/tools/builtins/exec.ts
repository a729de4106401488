import { systemClock } from "../../core/clock.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import { toolOutput } from "../output.ts";
import type { ToolContext, ToolOutput } from "../types.ts";
import { Capture } from "./capture.ts";
import { type Command, prepareCommand } from "./command.ts";
import { redactStream } from "./redact.ts";
import { workspaceRoot } from "./workspace.ts";

export interface ExecArgs {
  command: string;
  timeoutMs?: number;
}

export async function exec(args: ExecArgs, context: ToolContext): Promise<ToolOutput> {
  const { host, signal } = context;
  const command = await prepare(args.command, context);
  try {
    if (command.identity) await host.trackProcess(command.identity);
    if (signal.aborted) return toolOutput({ text: "The command was not run: the call was stopped.", isError: true });

    const capture = new Capture(`exec-${fingerprint(context.idempotencyKey, 16)}`, host);
    const stopWatching = watch(command, args.timeoutMs, signal);
    for await (const text of redactStream(command.run(), host.secrets)) await capture.add(text);

    const trouble = (await stopWatching()) ?? exitTrouble(command.exitCode);
    const status = trouble === undefined ? "" : `\n[${trouble}]`;
    const { text, savedAs } = await capture.finish(host.maxResultChars - status.length);
    const separated = text === "" || text.endsWith("\n") ? status.trimStart() : status;
    // The tag differs from call to call, and would keep the loop guard from seeing a repeated `env`.
    const steady = text.replaceAll(command.tag, "KEELSON_COMMAND");
    return toolOutput({ text: steady + separated, isError: trouble !== undefined, savedAs });
  } finally {
    command.release();
  }
}

async function prepare(script: string, { cwd, host }: ToolContext): Promise<Command> {
  if (script.includes("\0")) throw new Error("The command holds a null character. Take it out.");
  try {
    return await prepareCommand(script, { cwd: await workspaceRoot(cwd), env: host.secrets.cleanEnv(process.env) });
  } catch (error) {
    if (codeOf(error) !== "E2BIG") throw error;
    throw new Error("The command is too long for the system. Put it in a file with write, and run that file.");
  }
}

/** Ends the command at its timeout or on abort. The returned function stops watching, and says if that happened. */
function watch(
  command: Command,
  timeoutMs: number | undefined,
  signal: AbortSignal,
): () => Promise<string> | undefined {
  let ending: Promise<string> | undefined;
  const end = (why: string): void => {
    ending ??= command.end().then(
      () => `The command ${why}. It was ended, with every process that it started.`,
      (error) => `The command ${why}. ${messageOf(error)}`,
    );
  };
  const onAbort = (): void => end(signal.reason?.name === "TimeoutError" ? "timed out" : "was stopped");
  signal.addEventListener("abort", onAbort);
  const onTimeout = (): void => end(`timed out after ${timeoutMs} ms`);
  const cancelTimer = timeoutMs === undefined ? undefined : systemClock.after(timeoutMs, onTimeout);
  return () => {
    cancelTimer?.();
    signal.removeEventListener("abort", onAbort);
    return ending;
  };
}

function exitTrouble(exitCode: number | undefined): string | undefined {
  if (exitCode === undefined) return "The command was ended by a signal.";
  return exitCode === 0 ? undefined : `Exit code ${exitCode}`;
}
