// Finding the session that a command goes on with.

import type { Settings } from "../config/types.ts";
import { CHILD_SESSION_PREFIX } from "../core/ids.ts";
import { fs } from "../core/node.ts";
import type { StoredRequest } from "../core/run.ts";
import { fold } from "../loop/state/fold.ts";
import type { Store } from "../store/types.ts";
import { toolSettingsOf, workingFolder } from "./agent.ts";
import { usageError } from "./command.ts";
import type { AgentFlags } from "./flags.ts";
import { shellWord } from "./terminal/format.ts";

const PAGE_SIZE = 20;

/** The options of the session's last run, as its resumes have left them. */
export async function lastRequestOf(store: Store, sessionId: string): Promise<StoredRequest | undefined> {
  const session = await store.read(sessionId, { live: true });
  return session && { cwd: session.header.cwd, ...fold(session.entries).run.request };
}

export function isSameFolder(a: string | undefined, b: string): boolean {
  try {
    return a !== undefined && fs.realpathSync(a) === fs.realpathSync(b);
  } catch {
    return false;
  }
}

/** Of all, or of those whose last run was in `folder`. A child's session is resumed through its parent's. */
export async function latestSession(store: Store, folder?: string): Promise<string | undefined> {
  for (let offset = 0, limit = PAGE_SIZE; ; offset += limit, limit *= 2) {
    const page = await store.list({ limit, offset });
    for (const { id } of page) {
      if (id.startsWith(CHILD_SESSION_PREFIX)) continue;
      if (folder === undefined) return id;
      // One session that cannot be read must not hide the others.
      const request = await lastRequestOf(store, id).catch(() => undefined);
      if (isSameFolder(request?.cwd, folder)) return id;
    }
    if (page.length < limit) return undefined;
  }
}

/** The session that `--session` or `--continue` names for a new run. `warn` hears how that run differs from the last. */
export async function chosenSession(
  flags: AgentFlags & { session?: string; continue?: boolean },
  settings: Settings,
  store: Store,
  warn: (message: string) => void,
): Promise<string | undefined> {
  if (flags.continue && flags.session) throw usageError("Give --continue or --session, not both.");
  const cwd = workingFolder(flags.cwd);
  const id = flags.continue ? await latestSession(store, cwd) : flags.session;
  if (flags.continue && !id) throw usageError(`No session has run in ${cwd}. Leave out --continue to start one.`);
  // What is wrong with the session is for the run to report.
  const last = id === undefined ? undefined : await lastRequestOf(store, id).catch(() => undefined);
  if (last?.cwd && !isSameFolder(last.cwd, cwd)) {
    warn(`Session ${id} last ran in another folder, ${last.cwd}. This run is in ${cwd}; --cwd chooses the folder.`);
  }
  const { sandbox, rules } = toolSettingsOf(flags, settings);
  if (last?.guards?.sandbox && !sandbox) warn(`Session ${id} last ran with --sandbox, and this run has none.`);
  const dropped = last?.guards?.rules?.deny?.filter((rule) => !rules?.deny?.includes(rule)) ?? [];
  const toKeep = dropped.map((rule) => `--forbid ${shellWord(rule)}`).join(" ");
  if (toKeep) warn(`Session ${id} last ran with rules that this run lacks. To keep them, add: ${toKeep}`);
  return id;
}
