// The sessions that calls to agents make.

import { fingerprint } from "../../core/hash.ts";
import { CHILD_SESSION_PREFIX } from "../../core/ids.ts";
import { headOf } from "../../core/text.ts";
import { apply } from "../../loop/state/fold.ts";
import { createSessionState } from "../../loop/state/state.ts";
import { idempotencyKeyOf, openCalls } from "../../loop/state/waits.ts";
import type { Entry } from "../../store/entries.ts";
import type { Store } from "../../store/types.ts";

/** The same call always gets the same child. */
export function childIds(parent: string, tool: string, idempotencyKey: string): { sessionId: string; runId: string } {
  const call = fingerprint(idempotencyKey, 16);
  return { sessionId: `${CHILD_SESSION_PREFIX}${headOf(parent, 100)}:${tool}:${call}`, runId: `run_${call}` };
}

export async function deleteWithChildren(
  store: Store,
  sessionId: string,
  onDeleted?: (sessionId: string) => Promise<void>,
): Promise<boolean> {
  // A journal that cannot be read must still be deletable.
  const entries = (await store.read(sessionId).catch(() => undefined))?.entries ?? [];
  // The parent goes first: that is refused while it is in use, and a child without it is never resumed.
  const existed = await store.delete(sessionId);
  for (const child of childSessionsOf(sessionId, entries)) await deleteWithChildren(store, child, onDeleted);
  if (existed) await onDeleted?.(sessionId);
  return existed;
}

/** May name sessions that do not exist: the first release recorded only that some running call had a child. */
function childSessionsOf(sessionId: string, entries: readonly Entry[]): Set<string> {
  const children = new Set<string>();
  const state = createSessionState();
  for (const entry of entries) {
    apply(state, entry);
    if (entry.type === "tool.child") children.add(entry.sessionId);
    if (entry.type !== "spend.child") continue;
    for (const open of openCalls(state).filter(({ started }) => started)) {
      const key = idempotencyKeyOf(fingerprint(sessionId, 32), state, open);
      children.add(childIds(sessionId, open.call.name, key).sessionId);
    }
  }
  return children;
}
