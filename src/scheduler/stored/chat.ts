// A request from a chat client, which holds the conversation and runs tools of its own.
import type { Message } from "../../core/messages.ts";
import { Refusal } from "../../core/refusal.ts";
import { NO_USAGE } from "../../core/usage.ts";
import type { SessionState } from "../../loop/state/state.ts";
import type { ChatMark, Job } from "../../store/inbox.ts";
import { conversationOf, liveState } from "../journal.ts";
import { earlierIn, planChat } from "../rules/chat.ts";
import { bare, mayDisturb } from "../rules/jobs.ts";
import type { Context } from "./context.ts";
import { reopen, SETTLE_MS, sessionIsBusy } from "./control.ts";
import { awaitResult } from "./follow.ts";
import { checkSameRequest, hashOf, runIdFor } from "./idempotency.ts";
import { enqueue, jobFor, newJob, type Submission } from "./submit.ts";
import type { RunRef } from "./types.ts";

/** How often a request is planned, when its session keeps changing under it. */
const TRIES = 8;

export type ChatSubmission = Submission & { isRetry: boolean };

/** Starts a run, goes on with one, or finds the one that this same request began. */
export async function submitChat(
  context: Context,
  submission: ChatSubmission,
): Promise<RunRef & Omit<ChatMark, "asked">> {
  for (let tries = 0; tries < TRIES; tries++) {
    const job = await tryChat(context, submission);
    const { after = 0, spent = NO_USAGE } = job?.turn ?? {};
    if (job) return { runId: job.runId, sessionId: job.sessionId, after, spent };
  }
  throw sessionIsBusy();
}

/** `undefined` when the session has changed since the move was planned. */
async function tryChat(context: Context, submission: ChatSubmission): Promise<Job | undefined> {
  const { inbox, store } = context;
  const { input, idempotencyKey, idempotencyBody, isRetry, maxQueued } = submission;
  const runId = idempotencyKey === undefined ? undefined : runIdFor(idempotencyKey, input.tenant);
  const fresh = await jobFor(context, { ...submission, sessionId: submission.sessionId ?? runId }, runId);
  const { sessionId } = fresh;
  const bodyHash = runId && hashOf([sessionId, idempotencyBody ?? input].flat());
  const keyed = runId ? await inbox.get(runId) : undefined;
  checkSameRequest(keyed, bodyHash);

  const open = (await inbox.openJobs(sessionId)).filter((job) => !job.steers);
  const state = await liveState(store, sessionId);
  const found = state?.run.id ? await inbox.get(state.run.id) : undefined;
  const last = found?.sessionId === sessionId ? found : undefined;
  const hasEarlier = earlierIn(input.history ?? []).length > 0;
  const conversation = state && hasEarlier ? await wholeConversation(context, sessionId, state) : undefined;
  const move = planChat(
    { input: fresh.input ?? input, hasKey: runId !== undefined, isRetry },
    {
      state,
      conversation,
      keyed,
      latest: open.at(-1) ?? last,
      isBusy: open.length > 0,
      defaultModel: context.settings().model,
    },
  );

  if (move.kind === "follow") {
    // The try before this one hung up. Once its run has stopped, it can be resumed.
    return move.job.abort ? void (await awaitResult(context, move.job.runId, SETTLE_MS)) : move.job;
  }
  if (move.kind === "start") {
    if (move.input.replacesHistory && last && !mayDisturb(fresh, last)) throw notTheirs();
    const job: Job = { ...fresh, bodyHash, input: move.input, turn: { asked: move.asked, after: 0, spent: NO_USAGE } };
    return (await enqueue(context, job, maxQueued)) ? undefined : job;
  }
  const stopped = last ? bare(last) : newJob(context, { ...state?.run.request, runId: move.runId, sessionId });
  if (!mayDisturb(fresh, stopped)) throw notTheirs();
  const turn = { asked: move.asked, after: stopped.endEventId ?? 0, spent: state?.run.usage ?? NO_USAGE };
  const job: Job = { ...stopped, state: "queued", resume: move.resume, turn };
  return (await reopen(context, job, maxQueued)) ? job : undefined;
}

const notTheirs = (): Refusal => new Refusal("forbidden", "Someone else started the session's last run.");

async function wholeConversation({ store }: Context, sessionId: string, live: SessionState): Promise<Message[]> {
  if (!live.messages.some((message) => message.role === "user" && message.note === "summary")) return live.messages;
  return conversationOf((await store.read(sessionId))?.entries ?? [], "as_it_stands");
}
