import picomatch from "picomatch";
import { locate, type Workspace } from "../workspace.ts";
import { cleanGlob, globMatcher, inTime } from "./patterns.ts";
import { Results } from "./results.ts";
import { walk } from "./walk.ts";

export interface GlobArgs {
  pattern: string;
}

export async function execute({ pattern: given }: GlobArgs, workspace: Workspace): Promise<string> {
  const pattern = cleanGlob(given, workspace);
  const matches = globMatcher(pattern);
  // Starting at the pattern's fixed part spares the rest of a large repository.
  const { base, negated } = picomatch.scan(pattern, { unescape: true });
  const start = await locate(workspace, negated ? "." : base || ".");
  const from = start.kind === "folder" && start.name === base ? base : "";

  const results = new Results(workspace);
  for await (const names of walk(workspace, "glob", from)) {
    if (!inTime(() => names.filter(matches)).every((name) => results.add(name))) break;
  }
  return results.text(`No file matches ${given}. The pattern **/* lists every file that git does not ignore.`);
}
