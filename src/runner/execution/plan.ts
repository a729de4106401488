import type { StoredRequest } from "../../core/run.ts";
import type { Mailbox, Run } from "../../loop/run.ts";
import type { Plan } from "../../scheduler/plan.ts";
import type { JobResume } from "../../store/inbox.ts";
import type { LiveOptions } from "../types.ts";

/** A plan, with what only this process has. */
export interface LivePlan extends Plan {
  live: LiveOptions;
  ephemeral?: boolean;
  /** The run whose call to an agent this is. */
  parent?: { run: Run; mailbox: Mailbox };
}

export function changesOf({ approvals, results, messages, resumes, ...changes }: JobResume = {}): StoredRequest {
  return changes;
}
