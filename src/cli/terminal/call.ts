// A call as it is shown to the person who must agree to it: in full, with nothing hidden.
import { isObject } from "../../core/json.ts";
import type { PendingCall } from "../../core/run.ts";
import type { FileChange } from "../../tools/builtins/types.ts";
import { paint } from "./colour.ts";
import { showControls } from "./show-controls.ts";

export function describeCall({ tool, args, description }: PendingCall): string {
  const fields = Object.entries(isObject(args) ? args : { arguments: args }).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `  ${`${name}: ${text}`.replaceAll("\n", "\n  │ ")}`;
  });
  return showControls([`${tool} needs approval${description ? `: ${description}` : ""}`, ...fields].join("\n"));
}

/** Painted for stderr. A change to a file is a diff, under the path that it really has. */
export async function paintCall(call: PendingCall, change: FileChange | undefined): Promise<string> {
  const lines = change && (await import("./diff.ts")).diffLines(change);
  if (!change || !lines?.length) return paint("bold", describeCall(call));
  const title = paint("bold", describeCall({ ...call, args: { path: change.path } }));
  return [title, ...lines.map(([colour, text]) => paint(colour, text))].join("\n");
}
