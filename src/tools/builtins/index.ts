import { resolve } from "node:path";
import type { JsonObject } from "../../core/json.ts";
import { defineTool } from "../define.ts";
import type { Tool, ToolContext } from "../types.ts";
import type { ExecArgs } from "./exec.ts";
import type { ReadArgs } from "./read.ts";
import type { EditArgs, WriteArgs } from "./write.ts";

export interface BuiltinOptions {
  /** The workspace. Without it, each run's own working folder. */
  cwd?: string;
}

const PATH = { type: "string", minLength: 1, description: "Relative to the workspace, or absolute within it." };

const count = (description: string): JsonObject => ({ type: "integer", minimum: 1, description });

function fields(required: JsonObject, optional: JsonObject = {}): JsonObject {
  const properties = { ...required, ...optional };
  return { type: "object", properties, required: Object.keys(required), additionalProperties: false };
}

/** `exec`, `read`, `write` and `edit`. The code of each is loaded at its first call. */
export function builtinTools(options: BuiltinOptions = {}): Tool[] {
  const cwd = options.cwd === undefined ? undefined : resolve(options.cwd);
  const inWorkspace = (context: ToolContext): ToolContext => ({ ...context, cwd: cwd ?? context.cwd });
  return [
    defineTool<ExecArgs>({
      name: "exec",
      description:
        `Run a ${process.platform === "win32" ? "cmd.exe" : "shell"} command in the workspace and get its output. ` +
        "Each call starts a new shell with no input. To leave a program running in the background, " +
        "send its output to a file.",
      parameters: fields(
        { command: { type: "string", minLength: 1 } },
        { timeoutMs: count("End the command after this many milliseconds.") },
      ),
      needsApproval: true,
      serial: true,
      execute: async (args, context) => (await import("./exec.ts")).exec(args, inWorkspace(context)),
    }),
    defineTool<ReadArgs>({
      name: "read",
      description:
        "Read a text file or an image, list a folder, or page through a saved tool output. " +
        "A long text comes in pages, and each page says how to get the next.",
      parameters: fields(
        { path: PATH },
        {
          offset: { type: "integer", minimum: 0, description: "The line to start at. The first is 1." },
          limit: count("The most lines to give."),
          column: count("The character of that line to start at, for a line longer than a page."),
        },
      ),
      replaySafe: true,
      execute: async (args, context) => (await import("./read.ts")).read(args, inWorkspace(context)),
    }),
    defineTool<WriteArgs>({
      name: "write",
      description: "Create a text file, with any missing folders, or replace all of its content.",
      parameters: fields({ path: PATH, content: { type: "string" } }),
      needsApproval: true,
      serial: true,
      execute: async (args, context) => (await import("./write.ts")).write(args, inWorkspace(context)),
    }),
    defineTool<EditArgs>({
      name: "edit",
      description: "Replace a piece of a text file.",
      parameters: fields(
        {
          path: PATH,
          oldText: { type: "string", minLength: 1, description: "The exact text. It must occur only once." },
          newText: { type: "string" },
        },
        { replaceAll: { type: "boolean", description: "Replace oldText wherever it occurs." } },
      ),
      needsApproval: true,
      serial: true,
      execute: async (args, context) => (await import("./write.ts")).edit(args, inWorkspace(context)),
    }),
  ];
}
