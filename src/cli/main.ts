#!/usr/bin/env node
import type { ErrorCode, KeelsonError } from "../core/errors.ts";
import type { Command } from "./command.ts";
// Nothing of the library is imported here, so that the help is quick and the compile cache is on before it loads.
import { keepCompiledCode } from "./compile-cache.ts";
import { EXIT } from "./exit-codes.ts";
import { overviewOf } from "./help.ts";
import { exit, hasPrinted, print, printJson, say } from "./output.ts";

/** A command's code is loaded only when it runs. */
const COMMANDS: Record<string, { summary: string; load(): Promise<{ default: Command }> }> = {
  run: { summary: "Give the agent a job", load: () => import("./commands/run.ts") },
  resume: { summary: "Go on with a crashed, paused or stopped run", load: () => import("./commands/resume.ts") },
  chat: { summary: "Talk with the agent in the terminal", load: () => import("./commands/chat.ts") },
  batch: { summary: "Make one run of each line of a file", load: () => import("./commands/batch.ts") },
  demo: { summary: "Watch a job survive six faults, offline", load: () => import("./commands/demo.ts") },
  sessions: { summary: "List, show, export, compact or delete sessions", load: () => import("./commands/sessions.ts") },
  runs: { summary: "See what submitted runs wait for, and act on it", load: () => import("./commands/runs.ts") },
  usage: { summary: "Show spending, budgets and rate limits", load: () => import("./commands/usage.ts") },
  keys: { summary: "Show or reset the health of keys and models", load: () => import("./commands/keys.ts") },
  mcp: { summary: "Sign in to an MCP server, or out of it", load: () => import("./commands/mcp.ts") },
  doctor: { summary: "Check the config, and try each key and model", load: () => import("./commands/doctor.ts") },
  import: { summary: "Bring over a setup and its sessions from OpenClaw", load: () => import("./commands/import.ts") },
  serve: { summary: "Serve runs and the console over HTTP", load: () => import("./commands/serve.ts") },
  worker: { summary: "Run the jobs of a cluster on PostgreSQL", load: () => import("./commands/worker.ts") },
};

const STUCK =
  "Stopped, waiting for something that can never happen. Look for a promise in a plugin that never settles.";

async function dispatch(argv: string[]): Promise<number> {
  const [first = "", ...rest] = argv;
  if (first === "help") return dispatch([...rest, "--help"]);
  if (["--version", "-v", "-V", "version"].includes(first)) {
    print((await import("../core/version.ts")).VERSION);
    return EXIT.completed;
  }
  // Flags may stand before the command.
  const position = first.startsWith("-") ? argv.findIndex((word) => Object.hasOwn(COMMANDS, word)) : 0;
  const name = argv[position];
  if (name === undefined) {
    const asked = argv.includes("--help") || argv.includes("-h");
    (asked ? print : say)(overviewOf(COMMANDS));
    return asked ? EXIT.completed : EXIT.usage;
  }
  const entry = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!entry) throw (await import("./unknown-command.ts")).unknownCommand(name, Object.keys(COMMANDS));
  keepCompiledCode(process.env);
  const { default: command } = await entry.load();
  return command(name, argv.toSpliced(position, 1));
}

function report(error: unknown): number {
  const { name, code = "internal", message = String(error), stack = message } = Object(error) as Partial<KeelsonError>;
  return name === "KeelsonError" ? fail(code, message) : fail("internal", message, `unexpected error. ${stack}`);
}

function fail(code: ErrorCode | "internal", message: string, shown = message): number {
  say(`keelson: ${shown}`);
  if (process.argv.includes("--json") && !hasPrinted()) printJson({ error: { code, message } });
  return code === "config" || code === "usage" ? EXIT.usage : EXIT.blocked;
}

process.on("uncaughtException", (error) => exit(report(error)));
// With nothing left to wait for, Node would exit with 0 in the middle of a command.
process.once("beforeExit", () => exit(fail("config", STUCK)));
dispatch(process.argv.slice(2)).catch(report).then(exit);
