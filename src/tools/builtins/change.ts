// What `write` and `edit` share: a change is planned before anyone is asked, and planned again as it is made.
import { messageOf } from "../../core/errors.ts";
import type { CallCheck } from "../types.ts";
import { notAFile } from "./missing.ts";
import { judgePath, locateFor } from "./rules/paths.ts";
import { unaskedIfIsolated } from "./rules/verdict.ts";
import { withLineEnds } from "./text-format.ts";
import { assertRegularFile, explaining, type Located, locate, type Workspace } from "./workspace.ts";

export interface Plan {
  bytes: Uint8Array;
  before?: string;
  after: string;
  /** For the model, once it is done. */
  report: string;
}

export interface Change {
  tool: "write" | "edit";
  path: string;
  /** Throws when the change cannot be made. */
  plan(file: Located): Promise<Plan>;
}

async function planFor(change: Change, file: Located, workspace: Workspace): Promise<Plan> {
  if (file.kind === "folder") throw await notAFile(workspace, file);
  assertRegularFile(file);
  if (file.readOnly) throw new Error(`${file.path} ${file.readOnly}.`);
  return explaining(file.path, change.plan(file));
}

export async function checkChange(change: Change, workspace: Workspace): Promise<CallCheck | undefined> {
  const { context, observer } = workspace;
  let check: CallCheck | undefined;
  try {
    const file = await locate(workspace, change.path);
    check = judgePath(workspace, change.tool, file) ?? unaskedIfIsolated(workspace);
    if (check?.verdict === "deny") return check;
    const { before, after } = await planFor(change, file, workspace);
    const shown = (text: string): string => context.host.secrets.redact(withLineEnds(text, "\n"));
    observer?.onPlan?.(context.callId, { path: file.name, before: before && shown(before), after: shown(after) });
    return check;
  } catch (error) {
    return { ...check, problem: messageOf(error) };
  }
}

const lastChanges = new Map<string, Promise<string>>();

/** Changes to one file take turns, or two runs that edit it at once would lose one of the edits. */
export async function makeChange(change: Change, workspace: Workspace): Promise<string> {
  const { realPath } = await locate(workspace, change.path);
  async function begin(): Promise<string> {
    workspace.context.signal.throwIfAborted();
    const file = await locateFor(workspace, change.tool, change.path);
    const { bytes, report } = await planFor(change, file, workspace);
    await explaining(file.path, workspace.environment.write(file.realPath, bytes));
    return report;
  }
  const turn = lastChanges.get(realPath)?.then(begin, begin) ?? begin();
  lastChanges.set(realPath, turn);
  return turn.finally(() => lastChanges.get(realPath) === turn && lastChanges.delete(realPath));
}
