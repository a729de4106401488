import { sleep } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { isActive, type Job } from "../../store/inbox.ts";
import type { Context } from "./context.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** With `gateway.retentionDays`, removes what is older: now, and then every hour until `stopping` aborts. */
export async function keepRemovingOld(context: Context, stopping: AbortSignal): Promise<void> {
  const { clock, log } = context;
  const { retentionDays } = context.settings().gateway;
  while (retentionDays !== null && !stopping.aborted) {
    await removeOlderThan(context, clock.now() - retentionDays * DAY_MS, stopping).catch((error: unknown) =>
      log("warn", "retention.failed", { error: messageOf(error) }),
    );
    await sleep(clock, HOUR_MS, stopping);
  }
}

async function removeOlderThan(context: Context, before: number, stopping: AbortSignal): Promise<void> {
  const { store, inbox, log } = context;
  let sessions = 0;
  for (const { id, updatedAt, status, parent } of await store.list({ limit: Number.MAX_SAFE_INTEGER })) {
    if (stopping.aborted) return;
    // A child's session goes with its parent's, which may still be waiting for it.
    if (updatedAt >= before || status === "running" || parent || (await inbox.openJobs(id)).some(willGoOn)) continue;
    try {
      if (await context.deleteSession(id)) sessions++;
    } catch (error) {
      log("warn", "retention.skipped", { sessionId: id, error: messageOf(error) });
    }
  }
  const runs = await inbox.prune(before);
  if (sessions + runs > 0) log("info", "retention.removed", { sessions, runs });
}

/** Only an approval that nobody has answered in all that time counts as given up. */
function willGoOn(job: Job): boolean {
  return isActive(job) || job.wakeAt !== undefined || (job.label ?? job.result)?.reason !== "approval";
}
