// The agent as `run`, `resume` and `chat` have it: at work in a repository, with someone who may be watching.
import type { Settings } from "../config/types.ts";
import type { Runner } from "../runner/runner.ts";
import type { Store } from "../store/types.ts";
import { systemPromptOf, withAgent, workingFolder } from "./agent.ts";
import { readContextFiles } from "./context-files.ts";
import { toolObserver, type WatchFlags, warnerFor } from "./watch.ts";

export interface Workbench {
  runner: Runner;
  /** Adds the repository's instructions to a system prompt of the run's own. */
  withContext(system: string | undefined): string | undefined;
}

export async function withWorkbench<Result>(
  flags: WatchFlags,
  { settings, store, plugins }: { settings: Settings; store: Store; plugins?: string[] },
  use: (workbench: Workbench) => Promise<Result>,
): Promise<Result> {
  const context = flags["no-context-files"]
    ? undefined
    : await readContextFiles(workingFolder(flags.cwd), warnerFor(flags));
  const withContext = (system: string | undefined): string | undefined =>
    system === undefined || !context?.text ? system : `${system}\n\n${settings.secrets.redact(context.text)}`;
  const system = withContext(systemPromptOf(flags, settings));
  const builtins = { readable: context?.readable, observer: toolObserver };
  return withAgent(flags, { ...settings, system }, store, (runner) => use({ runner, withContext }), {
    builtins,
    plugins,
    warn: warnerFor(flags),
  });
}
