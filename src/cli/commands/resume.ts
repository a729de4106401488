import { joinGuards } from "../../core/permissions.ts";
import type { RunResult } from "../../core/run.ts";
import type { Approval } from "../../core/waits.ts";
import { workingFolder } from "../agent.ts";
import { defineCommand, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { AGENT_FLAGS, CONTEXT_FLAG, LIMIT_FLAGS, limitsOf, OUTPUT_FLAGS, PLACE_FLAGS } from "../flags.ts";
import { isSameFolder, lastRequestOf, latestSession } from "../history.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { showNextStep, warnerFor, watchRun } from "../watch.ts";
import { withWorkbench } from "../workbench.ts";

interface Decisions {
  approve?: string[];
  deny?: string[];
  reason?: string;
}

export default defineCommand({
  usage: ["[options] [SESSION]"],
  about: `Goes on with a session's crashed, paused, aborted or blocked run, in the folder where it ran.
No side effect is repeated. What the run has spent still counts, so raise the limit that stopped it.`,
  flags: {
    session: { value: "ID", short: "s", help: "The session (default: the latest)" },
    continue: { short: "c", help: "The latest session of this folder" },
    approve: { value: "ID", multiple: true, help: "Allow a call that is waiting" },
    deny: { value: "ID", multiple: true, help: "Refuse a call that is waiting, and tell the model" },
    reason: { value: "TEXT", help: "Tell the model why, or what to do instead" },
    ...AGENT_FLAGS,
    ...CONTEXT_FLAG,
    ...LIMIT_FLAGS,
    ...OUTPUT_FLAGS,
    ...PLACE_FLAGS,
  },
  maxWords: 1,
  async run(flags, [named]) {
    if ([named, flags.session, flags.continue].filter(Boolean).length > 1) {
      throw usageError("Name the session once, with or without --session, or give --continue.");
    }
    const limits = limitsOf(flags);
    const approvals = approvalsOf(flags);

    const result = await withStore(flags, async (store): Promise<RunResult> => {
      const here = flags.continue ? workingFolder(flags.cwd) : undefined;
      const sessionId = flags.session ?? named ?? (await latestSession(store, here));
      if (sessionId === undefined) {
        throw usageError(
          `There is no session to resume${here ? ` in ${here}` : ""}. Check --state-dir, or start one with "keelson run".`,
        );
      }
      const stored = await lastRequestOf(store, sessionId);
      if (!stored) throw usageError(`There is no session "${sessionId}". "keelson sessions list" shows them.`);
      const configured = await loadSettings({ ...flags, model: flags.model ?? stored.model });
      requireModel(configured);
      const cwd = workingFolder(flags.cwd ?? stored.cwd);
      if (!flags.cwd && !isSameFolder(".", cwd))
        warnerFor(flags)(`Session ${sessionId} goes on in its own folder, ${cwd}.`);

      // The run keeps its sandbox in any case. In the settings, it is also tried before the run starts.
      const { sandbox, plugins } = joinGuards(stored.guards, configured.tools) ?? {};
      const settings = { ...configured, tools: { ...configured.tools, sandbox } };
      const options = { sessionId, approvals, limits, model: flags.model && settings.model, cwd: flags.cwd && cwd };
      return withWorkbench({ ...flags, cwd }, { settings, store, plugins }, ({ runner }) =>
        interruptibly((signal) => watchRun(flags, runner, signal, (live) => runner.resume({ ...options, ...live }))),
      );
    });
    await showNextStep(flags, result);
    return EXIT[result.status];
  },
});

function approvalsOf({ approve = [], deny = [], reason }: Decisions): Record<string, Approval> | undefined {
  const both = approve.find((id) => deny.includes(id));
  if (both) throw usageError(`The call ${both} is both approved and denied. Choose one.`);
  if (reason !== undefined && deny.length === 0) throw usageError("--reason goes with --deny ID.");
  const decisions = [...approve, ...deny].map((id) => [id.trim(), approve.includes(id) || { approved: false, reason }]);
  return decisions.length > 0 ? Object.fromEntries(decisions) : undefined;
}
