// This machine, with all the rights of the user who runs Keelson.
import { readdir } from "node:fs/promises";
import { codeOf, messageOf } from "../../../core/errors.ts";
import type { ToolHost } from "../../types.ts";
import { type Launcher, prepareCommand } from "./command.ts";
import { followLinks, readPart, replaceFile, statIfThere } from "./files.ts";
import type { CommandOptions, CommandResult, Environment, FolderEntry } from "./types.ts";

export type CommandHost = Pick<ToolHost, "secrets" | "trackProcess">;

function kindOf(entry: { isFile(): boolean; isDirectory(): boolean }): FolderEntry["kind"] {
  if (entry.isFile()) return "file";
  return entry.isDirectory() ? "folder" : "other";
}

export function localEnvironment(host: CommandHost): Environment {
  return {
    run: (script, options) => runLocally(script, options, host),
    async stat(path) {
      const realPath = await followLinks(path);
      const stats = await statIfThere(realPath);
      return { realPath, kind: stats ? kindOf(stats) : "missing", size: stats?.size ?? 0 };
    },
    read: async (path, position, length) => readPart(path, position, length),
    write: replaceFile,
    async list(folder) {
      const entries = await readdir(folder, { withFileTypes: true });
      return entries.map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
    },
  };
}

export async function runLocally(
  script: string,
  { cwd, signal, onOutput }: CommandOptions,
  host: CommandHost,
  launcher?: Launcher,
): Promise<CommandResult> {
  const env = host.secrets.cleanEnv(process.env);
  const command = await prepareCommand(script, { cwd, env }, launcher).catch((error) => {
    if (codeOf(error) !== "E2BIG") throw error;
    throw new Error("The command is too long for the system. Put it in a file with write, and run that file.");
  });
  let ending: Promise<string> | undefined;
  const end = (): void => {
    ending = command.end().then(() => "It was ended, with every process that it started.", messageOf);
  };
  try {
    if (command.identity) await host.trackProcess(command.identity);
    if (signal.aborted) return { note: "It had not started." };
    signal.addEventListener("abort", end);
    // The tag differs from call to call, and would keep the loop guard from seeing a repeated `env`.
    for await (const text of command.run()) await onOutput(text.replaceAll(command.tag, "KEELSON_COMMAND"));
    return { exitCode: command.exitCode, note: await ending };
  } finally {
    signal.removeEventListener("abort", end);
    command.release();
  }
}
