// Decisions and the results of external tools. They wait in the run's job until its journal has them.
import { KeelsonError } from "../../core/errors.ts";
import { canonicalJson } from "../../core/json.ts";
import { Refusal } from "../../core/refusal.ts";
import type { RunRequest } from "../../core/run.ts";
import type { Answers, Approval, DatedDecision } from "../../core/waits.ts";
import { fold } from "../../loop/state/fold.ts";
import { openWaits } from "../../loop/state/waits.ts";
import { checkChangedArguments, decisionOf } from "../../loop/waits/decisions.ts";
import type { Entry, WaitOutcome, WaitRecord } from "../../store/entries.ts";
import { isOpen, type Job } from "../../store/inbox.ts";
import { woken } from "../rules/jobs.ts";
import { type Context, changeJobs, wake } from "./context.ts";
import type { RunView } from "./types.ts";
import { requireRun } from "./views.ts";

type Kind = "approval" | "external";
type Answer = Pick<WaitOutcome, "decision" | "result">;

const WAITING_FOR = { approval: "approval", external: "a result" };
const quote = (callId: string): string => JSON.stringify(callId.slice(0, 100));

/** A single decision is for every call that waits. `changes` make it a resume, which wakes the run in any case. */
export function decide(
  context: Context,
  runId: string,
  given: NonNullable<Answers["approvals"]> | [forAll: Approval],
  changes?: RunRequest,
): Promise<RunView> {
  const at = context.clock.now();
  return give(context, runId, "approval", changes, (waiting) => {
    const pairs = Array.isArray(given) ? waiting.map((id) => [id, given[0]] as const) : Object.entries(given);
    return pairs.map(([callId, approval]) => [callId, { decision: { ...decisionOf(approval), at } }]);
  });
}

export function answer(context: Context, runId: string, results: Readonly<Record<string, string>>): Promise<RunView> {
  const pairs = Object.entries(results).map(([callId, result]): [string, Answer] => [callId, { result }]);
  return give(context, runId, "external", undefined, () => pairs);
}

async function give(
  context: Context,
  runId: string,
  kind: Kind,
  changes: RunRequest | undefined,
  choose: (waiting: string[]) => [callId: string, Answer][],
): Promise<RunView> {
  for (;;) {
    const { job, view } = await requireRun(context, runId);
    const entries = (await context.store.read(job.sessionId, { live: true }))?.entries ?? [];
    const state = fold(entries);
    const isOver = !isOpen(job) || job.abort !== undefined;
    if (isOver && changes) throw new Refusal("conflict", "The run has ended meanwhile. Read it again.");
    const listens = !isOver && state.run.id === job.runId;
    const isOn = ({ until = Infinity }: WaitRecord): boolean => until > context.clock.now();
    const waits = listens ? openWaits(state).filter((wait) => wait.kind === kind && isOn(wait)) : [];
    const answers = choose(waits.map(({ callId }) => callId));
    if (answers.length === 0 && !changes) throw notWaiting(kind, waits);

    const news: typeof answers = [];
    for (const [callId, given] of answers) {
      const wait = waits.find((each) => each.callId === callId);
      const recorded = wait ? undefined : recordedAnswer(entries, job.runId, callId, kind);
      if (!wait && !recorded) throw notWaiting(kind, waits, callId);
      if (recorded) checkSame(callId, recorded, given);
      if (!wait) continue;
      const schema = callId.includes("/") ? undefined : context.schemaOf(state.run.request, wait.name);
      await checkChangedArguments(wait, given.decision, schema);
      news.push([callId, given]);
    }
    if (news.length === 0 && !changes) return view;

    const { jobs } = await changeJobs(context, job.sessionId, (open) => {
      // A run that has started or stopped since may have moved answers from its job to its journal.
      const same = open.find((now) => now.runId === job.runId && now.starts === job.starts && !now.abort);
      const isAsRead = same && (same.state === "running") === (job.state === "running");
      const isInTime = waits.every(isOn);
      return { jobs: isAsRead && isInTime ? [woken(withAnswers(same, news, changes))] : [] };
    });
    if (!jobs[0]) continue;
    await wake(context, job.sessionId);
    return { runId: job.runId, sessionId: job.sessionId, status: jobs[0].state === "running" ? "running" : "queued" };
  }
}

function withAnswers(job: Job, answers: readonly [string, Answer][], changes: RunRequest | undefined): Job {
  const approvals = new Map(Object.entries(job.resume?.approvals ?? {}));
  const results = new Map(Object.entries(job.resume?.results ?? {}));
  for (const [callId, given] of answers) {
    const [approval, result] = [approvals.get(callId), results.get(callId)];
    if (given.decision && approval !== undefined) checkSame(callId, { decision: decisionOf(approval) }, given);
    else if (given.decision) approvals.set(callId, given.decision);
    else if (result !== undefined) checkSame(callId, { result }, given);
    else results.set(callId, given.result ?? "");
  }
  const resume = { approvals: Object.fromEntries(approvals), results: Object.fromEntries(results) };
  return { ...job, resume: { ...job.resume, ...changes, ...resume } };
}

function recordedAnswer(entries: readonly Entry[], runId: string, callId: string, kind: Kind): WaitOutcome | undefined {
  let isOurs = true;
  let found: WaitOutcome | undefined;
  for (const entry of entries) {
    if (entry.type === "run.start") isOurs = entry.runId === runId;
    if (isOurs && entry.type === "wait.end" && entry.callId === callId && entry.key === kind) found = entry.outcome;
  }
  return found;
}

/** The first answer stands. Giving it again does no harm. */
function checkSame(callId: string, first: WaitOutcome, later: Answer): void {
  const gist = ({ decision, result }: Answer): string => canonicalJson([decision?.approved, decision?.args, result]);
  if (!first.timedOut && gist(first) === gist(later)) return;
  throw new Refusal(
    "conflict",
    `The call ${quote(callId)} ${first.timedOut ? "has expired" : pastOf(first.decision)}.`,
  );
}

function pastOf(decision: DatedDecision | undefined): string {
  if (!decision) return "has already been given another result";
  const verdict = decision.approved
    ? `approved${decision.args === undefined ? "" : ", with other arguments"}`
    : "denied";
  return `has already been ${verdict}${decision.by ? ` by ${decision.by}` : ""}`;
}

function notWaiting(kind: Kind, waits: readonly WaitRecord[], callId?: string): KeelsonError {
  if (waits.length === 0) return new Refusal("conflict", `The run is not waiting for ${WAITING_FOR[kind]}.`);
  const waiting = waits.map((wait) => wait.callId).join(", ");
  if (callId === undefined) return new KeelsonError("usage", `Name at least one of the calls that wait: ${waiting}.`);
  return new Refusal(
    "conflict",
    `The call ${quote(callId)} is not waiting for ${WAITING_FOR[kind]}. These are: ${waiting}.`,
  );
}
