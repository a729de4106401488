// What nobody asks for: picking up stranded work, calling the webhook and removing old sessions.
import { sleep } from "../core/clock.ts";
import { messageOf } from "../core/errors.ts";
import { isActive } from "../store/inbox.ts";
import type { JobContext } from "./change.ts";
import type { EventFeed } from "./feed.ts";
import type { Dispatcher } from "./types.ts";
import { sendDueWebhooks } from "./webhook.ts";

const SWEEP_MS = 2000;
const WEBHOOK_POLL_MS = 1000;
const RETENTION_MS = 3_600_000;
const DAY_MS = 86_400_000;

/** Returns a function that stops it. */
export function startUpkeep(context: JobContext, feed: EventFeed, dispatcher: Dispatcher): () => Promise<void> {
  const { webhook, retentionDays } = context.runner.settings.gateway;
  const chores = [repeat(context, "sweep", SWEEP_MS, () => sweep(context, dispatcher))];
  if (webhook) {
    const calls = repeat(context, "webhook", WEBHOOK_POLL_MS, (signal) => sendDueWebhooks(context, webhook, signal));
    feed.listen({ publish() {}, settled: calls.hurry });
    chores.push(calls);
  }
  if (retentionDays !== null) {
    const expire = (signal: AbortSignal): Promise<void> =>
      removeOlderThan(context, context.clock.now() - retentionDays * DAY_MS, signal);
    chores.push(repeat(context, "retention", RETENTION_MS, expire));
  }
  return async () => void (await Promise.all(chores.map((chore) => chore.stop())));
}

async function sweep({ inbox, clock }: JobContext, dispatcher: Dispatcher): Promise<void> {
  if (dispatcher.sweep) return dispatcher.sweep();
  for (const sessionId of await inbox.sessionsWithWork(clock.now())) await dispatcher.wake(sessionId);
}

async function removeOlderThan({ runner, inbox, log }: JobContext, before: number, signal: AbortSignal): Promise<void> {
  let sessions = 0;
  for (const { id, updatedAt, status } of await runner.sessions.list({ limit: Number.MAX_SAFE_INTEGER })) {
    if (signal.aborted) return;
    if (updatedAt >= before || status === "running" || (await inbox.openJobs(id)).some(isActive)) continue;
    try {
      if (await runner.sessions.delete(id)) sessions++;
    } catch (error) {
      log("warn", "retention.skipped", { sessionId: id, error: messageOf(error) });
    }
  }
  const runs = await inbox.prune(before);
  if (sessions + runs > 0) log("info", "retention.removed", { sessions, runs });
}

interface Chore {
  /** Cuts the current pause short, or the next. */
  hurry(): void;
  stop(): Promise<void>;
}

function repeat(
  { clock, log }: JobContext,
  name: string,
  pauseMs: number,
  work: (signal: AbortSignal) => Promise<void>,
): Chore {
  const stopping = new AbortController();
  let pause = new AbortController();

  async function loop(): Promise<void> {
    while (!stopping.signal.aborted) {
      pause = new AbortController();
      await work(stopping.signal).catch((error: unknown) => log("warn", `${name}.failed`, { error: messageOf(error) }));
      await sleep(clock, pauseMs, pause.signal);
    }
  }

  const stopped = loop();
  return {
    hurry: () => pause.abort(),
    stop() {
      stopping.abort();
      pause.abort();
      return stopped;
    },
  };
}
