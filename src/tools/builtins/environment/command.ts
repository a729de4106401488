// A command runs under a launcher, which waits for a line on its input before it starts the command, and prints
// a mark and the exit code after it. The mark ends the output even while a background child holds the pipe open.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { tailOf } from "../../../core/text.ts";
import type { ProcessIdentity } from "../../../store/entries.ts";
import { endProcessGroup, identifyProcess, newProcessTag } from "../../processes.ts";

/** Gives a program and its arguments. The command is in `KEELSON_SCRIPT`, where `pkill -f` does not match it. */
export type Launcher = (mark: string) => [program: string, ...args: string[]];

export const SHELL: string = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";

/** `shell` is the words before `-c`: a shell, or a program that starts one. */
export function shellLauncher(shell: readonly string[] = [SHELL]): Launcher {
  // `cat` gives the command a real pipe: Node's are sockets, through which /dev/stderr cannot be opened.
  return (mark) => [
    "/bin/sh",
    "-c",
    `read -r _ || exit; set -- "$@" -c -- "$KEELSON_SCRIPT"; unset KEELSON_SCRIPT
    { ( exec "$@" </dev/null 2>&1 ); printf '\\036${mark}%010d' $?; } | { trap '' TERM; command -p cat; }`,
    "sh",
    ...shell,
  ];
}

export const nodeLauncher: Launcher = (mark) => [
  process.execPath,
  "-e",
  `process.stdin.once("data", () => {
    const { KEELSON_SCRIPT: script, ...env } = process.env;
    const options = { shell: true, env, stdio: ["ignore", 1, 1], windowsHide: true };
    const { status } = child_process.spawnSync(script, options);
    fs.writeSync(1, "\\x1e${mark}" + String(status ?? 1).padStart(10, "0"));
  });`,
];

const CODE_DIGITS = 10;
/** How long output is awaited from a command that has been ended. */
const DRAIN_MS = 500;

export interface Command {
  readonly identity: ProcessIdentity | undefined;
  /** The name of the variable that marks its processes. */
  readonly tag: string;
  /** Known once `run` has ended, unless the launcher itself was ended. */
  readonly exitCode: number | undefined;
  /** Starts the command, and gives its stdout and stderr as one text. */
  run(): AsyncGenerator<string>;
  /** Ends the command and all that it started. */
  end(): Promise<void>;
  /** Lets go of the command. One that was never run now never will. */
  release(): void;
}

/** Makes the command's process group, in which nothing happens until `run`. */
export async function prepareCommand(
  script: string,
  { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv },
  launcher = process.platform === "win32" ? nodeLauncher : shellLauncher(),
): Promise<Command> {
  const tag = newProcessTag();
  const mark = `end${randomBytes(12).toString("hex")}`;
  const [program, ...args] = launcher(mark);
  const child: ChildProcessByStdio<Writable, Readable, null> = spawn(program, args, {
    cwd,
    env: { ...env, [tag]: "1", KEELSON_SCRIPT: script },
    stdio: ["pipe", "pipe", "ignore"],
    detached: process.platform !== "win32",
    windowsHide: true,
  });
  await once(child, "spawn");
  // A launcher that dies early shows as output that ends with no exit code.
  for (const pipe of [child.stdin, child.stdout]) pipe.on("error", () => {});

  const command = {
    identity: identifyProcess(child.pid as number, tag),
    tag,
    exitCode: undefined as number | undefined,
    async *run(): AsyncGenerator<string> {
      child.stdin.end("\n");
      command.exitCode = yield* textUntil(`\x1e${mark}`, child.stdout);
    },
    async end(): Promise<void> {
      try {
        if (command.identity) await endProcessGroup(command.identity);
        else process.kill(process.platform === "win32" ? (child.pid as number) : -(child.pid as number), "SIGKILL");
      } finally {
        setTimeout(() => child.stdout.destroy(), DRAIN_MS).unref();
      }
    },
    release(): void {
      child.stdin.destroy();
      // A background child may go on printing. That is thrown away, and does not keep this process alive.
      (child.stdout.resume() as Socket).unref();
      child.unref();
    },
  };
  return command;
}

/** Yields the text before `mark`, and returns the number after it. */
async function* textUntil(mark: string, stream: Readable): AsyncGenerator<string, number | undefined> {
  const decoder = new StringDecoder("utf8");
  let held = "";
  try {
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      const text = held + decoder.write(chunk);
      const at = text.indexOf(mark);
      const code = at < 0 ? "" : text.slice(at + mark.length, at + mark.length + CODE_DIGITS);
      if (code.length === CODE_DIGITS) {
        yield text.slice(0, at);
        return Number(code);
      }
      // Only what may be the start of the mark is held back, so that output shows as it comes.
      const end = tailOf(text, mark.length + CODE_DIGITS);
      held = end.includes(mark.charAt(0)) ? end : "";
      yield text.slice(0, text.length - held.length);
    }
  } catch {
    // The pipe was closed under us, and what was read so far still counts.
  }
  yield held + decoder.end();
  return undefined;
}
