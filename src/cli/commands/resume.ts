import type { RunRequest, RunResult } from "../../core/run.ts";
import { fold } from "../../loop/state/fold.ts";
import { CHILD_SESSION_PREFIX } from "../../runner/ids.ts";
import type { Store } from "../../store/types.ts";
import { withAgent, workingFolder } from "../agent.ts";
import { defineCommand, EXIT, usageError } from "../command.ts";
import { AGENT_FLAGS, LIMIT_FLAGS, limitsOf, OUTPUT_FLAGS, PLACE_FLAGS } from "../flags.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { showNextStep, watchRun } from "../watch.ts";

const PAGE_SIZE = 20;

export default defineCommand({
  usage: ["[options] [SESSION]"],
  about: `Goes on with a session's crashed, paused, aborted or blocked run, in the folder where it ran.
No side effect is repeated. What the run has spent still counts, so raise the limit that stopped it.`,
  flags: {
    session: { value: "ID", short: "s", help: "The session (default: the latest)" },
    approve: { value: "ID", multiple: true, help: "Allow a call that is waiting" },
    deny: { value: "ID", multiple: true, help: "Refuse a call that is waiting, and tell the model" },
    ...AGENT_FLAGS,
    ...LIMIT_FLAGS,
    ...OUTPUT_FLAGS,
    ...PLACE_FLAGS,
  },
  maxWords: 1,
  async run(flags, [named]) {
    if (named !== undefined && flags.session) throw usageError("Name the session once, with or without --session.");
    const limits = limitsOf(flags);
    const approvals = approvalsOf(flags.approve, flags.deny);

    const result = await withStore(flags, async (store): Promise<RunResult> => {
      const sessionId = flags.session ?? named ?? (await latestSession(store));
      const stored = await lastRequestOf(store, sessionId);
      const settings = await loadSettings({ ...flags, model: flags.model ?? stored.model });
      requireModel(settings);
      const cwd = workingFolder(flags.cwd ?? stored.cwd);
      const options = { sessionId, approvals, limits, model: flags.model && settings.model, cwd: flags.cwd && cwd };
      return withAgent({ ...flags, cwd }, settings, store, (runner) =>
        interruptibly((signal) => watchRun(flags, signal, (live) => runner.resume({ ...options, ...live }))),
      );
    });
    showNextStep(flags, result);
    return EXIT[result.status];
  },
});

function approvalsOf(approve: string[] = [], deny: string[] = []): Record<string, boolean> | undefined {
  const both = approve.find((id) => deny.includes(id));
  if (both) throw usageError(`The call ${both} is both approved and denied. Choose one.`);
  const decisions = [...approve, ...deny].map((id) => [id.trim(), approve.includes(id)]);
  return decisions.length > 0 ? Object.fromEntries(decisions) : undefined;
}

/** A child's session is resumed through its parent's. */
async function latestSession(store: Store): Promise<string> {
  for (let offset = 0; ; offset += PAGE_SIZE) {
    const page = await store.list({ limit: PAGE_SIZE, offset });
    const latest = page.find(({ id }) => !id.startsWith(CHILD_SESSION_PREFIX));
    if (latest) return latest.id;
    if (page.length === PAGE_SIZE) continue;
    throw usageError('There is no session to resume. Check --state-dir, or start one with "keelson run".');
  }
}

/** The options of the session's last run, as its resumes have left them. */
async function lastRequestOf(store: Store, sessionId: string): Promise<RunRequest> {
  const session = await store.read(sessionId, { live: true });
  if (!session) throw usageError(`There is no session "${sessionId}". "keelson sessions list" shows them.`);
  return { cwd: session.header.cwd, ...fold(session.entries).run.request };
}
