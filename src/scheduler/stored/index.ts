// Stored runs, as the runner loads them on first use.
import { KeelsonError } from "../../core/errors.ts";
import { sharedController } from "../../core/signals.ts";
import type { Inbox, RunInbox } from "../../store/inbox.ts";
import type { Context, Host } from "./context.ts";
import { EventFeed } from "./feed.ts";

export { answer, decide } from "./answers.ts";
export { submitChat } from "./chat.ts";
export { abort, forgetSession, resume, resumeSession, steer, withdraw } from "./control.ts";
export { awaitResult, followEvents } from "./follow.ts";
export { sendSignal } from "./signals.ts";
export { submit } from "./submit.ts";
export { glanceAtRun, listRuns, seeRun, sessionRuns, summaryOf } from "./views.ts";
export { startWorker } from "./worker.ts";

export interface Connection {
  context: Context;
  /** Starts to hear the events of every worker. A process that only works for a database has no use for them. */
  listen(): Promise<unknown>;
  close(): Promise<void>;
}

export async function connect(host: Host): Promise<Connection> {
  const inbox = await host.store.inbox();
  if (!holdsStoredRuns(inbox)) {
    throw new KeelsonError(
      "usage",
      "This store serves only `run` and `start`. For stored runs use `fileStore`, `memoryStore` or `postgresStore`.",
    );
  }
  const wakeups = await inbox.wakeups();
  const feed = new EventFeed();
  const closing = sharedController();
  // No other process can serve a reader who comes back after a restart, so nothing from before its return may be lost.
  let listening = wakeups.isLocal ? wakeups.listen(feed.hear) : undefined;
  return {
    context: { ...host, inbox, wakeups, feed, closed: closing.signal },
    listen() {
      listening ??= wakeups.listen(feed.hear);
      return listening;
    },
    async close() {
      await wakeups.flush();
      closing.abort();
      await (await listening)?.();
    },
  };
}

function holdsStoredRuns(inbox: Inbox): inbox is RunInbox {
  return "wakeups" in inbox;
}
