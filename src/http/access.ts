// Who may do what. The handler puts every request through `findSubject` and `checkNeeds` before its route sees it.
import { CALLER_FIELDS } from "../config/caller-shape.ts";
import * as is from "../config/shape.ts";
import type { Caller, Permission } from "../core/callers.ts";
import { messageOf } from "../core/errors.ts";
import type { StoredRuns } from "../runner/stored-types.ts";
import { forbidden, notFound } from "./errors.ts";
import { lenient } from "./shapes.ts";

/** `own_run` is `run`, on a run that the same name started. */
export type Need = Permission | "own_run";

/** What a request is about. For `sessionId` the run is the last; `openRunOf` names a session that may be new. */
export type Subject = { runId: string } | { sessionId: string } | { openRunOf: string };

export interface Found {
  isOwn: boolean;
  isPaused?: boolean;
}

const DEFAULT_PERMISSIONS: readonly Permission[] = ["run", "read"];
const callerShape = lenient(CALLER_FIELDS, ["name"]);

/** A mistake here is the application's, so it is not a 4xx. */
export function readCaller(given: Caller): Caller {
  try {
    // A tenant that a lookup left empty must not become "no tenant" unnoticed, so null is refused.
    if (given.tenant === null || given.agents === null || given.can === null)
      throw new Error("leave out what is null.");
    return { ...(callerShape.read(given, [], is.asWritten) as Caller), context: given.context };
  } catch (error) {
    throw new Error(`\`authenticate\` must give { name, tenant?, context?, agents?, can? }: ${messageOf(error)}`);
  }
}

export function may({ can = DEFAULT_PERMISSIONS }: Caller, permission: Permission): boolean {
  return can.includes(permission) || can.includes("admin");
}

/** For a list: `undefined` is every tenant, and `null` is those without one. Only an admin can choose. */
export function visibleTenant(caller: Caller, asked?: string): string | null | undefined {
  return may(caller, "admin") ? asked : (caller.tenant ?? null);
}

/** What belongs to another tenant does not exist. */
export async function findSubject(runs: StoredRuns, caller: Caller, subject: Subject | undefined): Promise<Found> {
  if (!subject || may(caller, "admin")) return { isOwn: true };
  if ("runId" in subject) {
    const run = await runs.summary(subject.runId);
    if (!run || run.tenant !== caller.tenant) throw notFound("run");
    return { isOwn: run.caller === caller.name };
  }
  const mayBeNew = "openRunOf" in subject;
  const session = await runs.ofSession(mayBeNew ? subject.openRunOf : subject.sessionId);
  if (session ? session.tenant !== caller.tenant : !mayBeNew) throw notFound("session");
  const [open] = session?.open ?? [];
  const run = mayBeNew ? open : (session?.last ?? open);
  return { isOwn: !run || run.caller === caller.name, isPaused: session?.pause !== undefined };
}

export function checkNeeds(caller: Caller, needs: readonly Need[], { isOwn }: Found): void {
  for (const need of needs) {
    const permission = need === "own_run" ? "run" : need;
    if (!may(caller, permission)) throw forbidden(`This needs the permission "${permission}", which you lack.`);
    if (need === "own_run" && !isOwn)
      throw forbidden("Someone else started this run. Only they or an admin may do this.");
  }
}
