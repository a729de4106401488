import type { JsonObject } from "../../core/json.ts";
import { resolve } from "../../core/node.ts";
import { onDemand } from "../../core/on-demand.ts";
import { defineTool } from "../define.ts";
import type { CallCheck, Tool, ToolContext, ToolDefinition } from "../types.ts";
import type { BuiltinOptions } from "./types.ts";
import type { Workspace } from "./workspace.ts";

const loadExec = onDemand(() => import("./exec.ts"));
const loadRead = onDemand(() => import("./read.ts"));
const loadWrite = onDemand(() => import("./write.ts"));
const loadEdit = onDemand(() => import("./edit/index.ts"));
const loadGrep = onDemand(() => import("./search/grep.ts"));
const loadGlob = onDemand(() => import("./search/glob.ts"));
const loadWorkspace = onDemand(() => import("./workspace.ts"));

interface Builtin<Args> {
  check?(args: Args, workspace: Workspace): Promise<CallCheck | undefined>;
  execute(args: Args, workspace: Workspace): Promise<unknown>;
}

/** A registered symbol, so that a copy of a tool and a plugin's own Keelson are understood. */
const MARK = Symbol.for("keelson.builtin");

export const isBuiltin = (tool: unknown): boolean => MARK in Object(tool);

const TEXT = { type: "string" };
const WORDS = { type: "string", minLength: 1 };
const PATH = { ...WORDS, description: "The file's path, relative to the workspace." };
const CHANGES = { needsApproval: true, serial: true };
const LOOKS = { replaySafe: true };

const count = (description: string): JsonObject => ({ type: "integer", minimum: 1, description });

function fields(required: JsonObject, optional: JsonObject = {}): JsonObject {
  const properties = { ...required, ...optional };
  return { type: "object", properties, required: Object.keys(required), additionalProperties: false };
}

/** `exec`, `read`, `write`, `edit`, `grep` and `glob`. The code of each is loaded at its first call. */
export function builtinTools(given: BuiltinOptions = {}): Tool[] {
  const options = { ...given, cwd: given.cwd === undefined ? undefined : resolve(given.cwd) };
  const open = async (context: ToolContext): Promise<Workspace> =>
    (await loadWorkspace()).openWorkspace(options, context);

  function builtin<Args>(load: () => Promise<Builtin<Args>>, about: Omit<ToolDefinition<Args>, "execute">): Tool {
    return defineTool<Args>({
      ...about,
      ...{ [MARK]: true },
      // With no rule and nobody to ask, there is nothing to check.
      check: async (args, context) =>
        about.needsApproval || context.host.permissions?.rules
          ? (await load()).check?.(args, await open(context))
          : undefined,
      execute: async (args, context) => (await load()).execute(args, await open(context)),
    });
  }

  return [
    builtin(loadExec, {
      name: "exec",
      description:
        `Run a ${process.platform === "win32" ? "cmd.exe" : "shell"} command in the workspace and get its output. ` +
        "Each call starts a new shell with no input. To leave a program running in the background, " +
        "send its output to a file.",
      parameters: fields({ command: WORDS }, { timeoutMs: count("End the command after this many milliseconds.") }),
      ...CHANGES,
    }),
    builtin(loadRead, {
      name: "read",
      description:
        "Read a whole file. Use it to answer a question about a file, and before you change one. " +
        "It also shows images, PDFs and saved tool outputs, and lists folders.",
      parameters: fields(
        { path: PATH },
        {
          offset: {
            type: "integer",
            minimum: 0,
            description: "Only to get a later page: the line to start at, from 1.",
          },
          // With no number to go by, a small model asks for one line and makes the rest up.
          limit: count("The most lines to give (usually 2000)."),
          column: count("Only when a page says so."),
        },
      ),
      ...LOOKS,
    }),
    builtin(loadWrite, {
      name: "write",
      description: "Create a text file, with any missing folders, or replace all of its content.",
      parameters: fields({ path: PATH, content: TEXT }),
      ...CHANGES,
    }),
    builtin(loadEdit, {
      name: "edit",
      description: "Replace oldText with newText in a file.",
      parameters: fields(
        { path: PATH },
        {
          oldText: { ...WORDS, description: "The exact text. It must occur only once." },
          newText: TEXT,
          replaceAll: { type: "boolean", description: "Replace oldText wherever it occurs." },
          edits: {
            type: "array",
            description: "For several changes at once, in place of oldText and newText.",
            items: fields({ oldText: WORDS, newText: TEXT }, { replaceAll: { type: "boolean" } }),
            maxItems: 100,
          },
        },
      ),
      ...CHANGES,
    }),
    builtin(loadGrep, {
      name: "grep",
      description: "Search inside files. Gives each matching line with its file and line number.",
      parameters: fields(
        { pattern: { ...WORDS, description: "Text or a regular expression." } },
        {
          path: { ...TEXT, description: "A file or folder. Leave it out to search everywhere." },
          glob: { ...TEXT, description: "Only files with such names, as in *.js" },
        },
      ),
      ...LOOKS,
    }),
    builtin(loadGlob, {
      name: "glob",
      description: "Find files by name.",
      parameters: fields({ pattern: { ...WORDS, description: "Such as **/*.js" } }),
      ...LOOKS,
    }),
  ];
}
