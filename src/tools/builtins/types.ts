import type { ToolContext } from "../types.ts";
import type { Environment } from "./environment/types.ts";

export interface BuiltinOptions {
  /** The workspace. Without it, each run's own working folder. */
  cwd?: string;
  /** Where the tools act, in place of this machine or its sandbox. A function chooses one for each call. */
  environment?: Environment | ((context: ToolContext) => Environment | Promise<Environment>);
  /** Folders outside the workspace that `read` may open. */
  readable?: readonly string[];
  observer?: BuiltinObserver;
}

/** For showing a person what the tools do. It hears no secrets. */
export interface BuiltinObserver {
  /** A piece of a command's output, as it comes. */
  onOutput?(callId: string, text: string): void;
  /** What a `write` or an `edit` would do, before anyone is asked. */
  onPlan?(callId: string, change: FileChange): void;
}

export interface FileChange {
  /** From the workspace, after symbolic links. */
  path: string;
  /** Empty for a new file. Absent when what is replaced is too large, or is not text. */
  before?: string;
  after: string;
}
