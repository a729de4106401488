// What a message does to the runs of its session: `mode` while one is at work, and `whilePaused` while one waits.
import { canonicalJson } from "../../core/json.ts";
import { type Content, textContent } from "../../core/messages.ts";
import type { WhilePaused } from "../../core/run.ts";
import { isActive, type Job, type JobInput } from "../../store/inbox.ts";
import {
  emptyResult,
  endedIdle,
  hasArrived,
  isNew,
  joined,
  mayDisturb,
  type Situation,
  STOPS,
  withChanges,
  woken,
} from "./jobs.ts";

/** The changes that new messages call for, and that need no worker. */
export function applyMessages(open: readonly Job[], situation: Situation): Job[] {
  if (open.length < 2) return [];
  const changed = new Map<string, Job>();
  for (const rule of [interrupt, replacePause, answerPause, collectOnArrival]) {
    for (const job of rule(withChanges(open, [...changed.values()]), situation)) changed.set(job.runId, job);
  }
  return [...changed.values()];
}

/** Stops the run, and the messages that were meant for it. */
export function abortRun(open: readonly Job[], runId: string, abort: NonNullable<Job["abort"]>): Job[] {
  return open
    .filter((job) => (job.runId === runId || job.steers === runId) && !job.abort)
    .map((job) => {
      // A run that has begun is left to a worker to stop, so that its journal records the end.
      if (!isNew(job)) return { ...woken(job), abort };
      return { ...endedIdle(job), steers: job.steers, unbegun: true, result: emptyResult(job, STOPS[abort]) };
    });
}

/** Takes back a message that no run has begun or taken. Unlike an abort, it can never stop a run. */
export function withdrawMessage(open: readonly Job[], runId: string): Job[] {
  const message = open.find((job) => job.runId === runId);
  return message && isNew(message) && !message.taken ? abortRun(open, runId, "requested") : [];
}

/** What the message does about a paused run. One that may not disturb it waits. */
export function whilePausedOf(message: Job, paused?: Job): WhilePaused {
  if (message.steers || (paused && !mayDisturb(message, paused))) return "wait";
  return message.input?.whilePaused ?? "replace";
}

/** The queued messages that `host` should take as it runs. */
export function steersFor(open: readonly Job[], host: Job, now: number): Job[] {
  return open.filter(
    (job) =>
      hasArrived(job, now) &&
      job.input?.mode === "steer" &&
      !job.input.images?.length &&
      (job.steers ? job.steers === host.runId : mayDisturb(job, host)),
  );
}

export function contentOf({ prompt, attachments = [] }: JobInput): Content {
  return prompt.trim() === "" ? attachments : [...textContent(prompt), ...attachments];
}

/** `first` with the unbroken line of `collect` messages behind it that have its options, and then those, joined. */
export function collectAtTurn(first: Job, open: readonly Job[], now: number): [Job, ...Job[]] {
  if (!isNew(first) || first.input?.mode !== "collect") return [first];
  const optionsOf = ({ input, caller }: Job): string =>
    canonicalJson({ ...input, caller, prompt: null, attachments: null, images: null });
  const behind = open.slice(open.indexOf(first) + 1);
  const end = behind.findIndex((job) => !hasArrived(job, now) || optionsOf(job) !== optionsOf(first));
  return merge(first, end < 0 ? behind : behind.slice(0, end));
}

function collectOnArrival(open: readonly Job[], { variant }: Situation): Job[] {
  const [host, last] = open.slice(-2);
  const collects = (job: Job): boolean => isNew(job) && job.input?.mode === "collect";
  return variant.collects === "on_arrival" && host && last && collects(host) && collects(last)
    ? merge(host, [last])
    : [];
}

function merge(host: Job, messages: readonly Job[]): [Job, ...Job[]] {
  const inputs = [host, ...messages].flatMap(({ input }) => input ?? []);
  const input: JobInput = {
    ...host.input,
    prompt: inputs.flatMap(({ prompt }) => prompt || []).join("\n\n"),
    attachments: inputs.flatMap(({ attachments }) => attachments ?? []),
    images: inputs.flatMap(({ images }) => images ?? []),
  };
  return [{ ...host, input }, ...messages.map((message) => joined(message, host))];
}

function interrupt(open: readonly Job[], { now, variant }: Situation): Job[] {
  const isInterruption = (job: Job): boolean => hasArrived(job, now) && job.input?.mode === "interrupt";
  const newest = open.findLast(isInterruption);
  if (!newest) return [];
  const isInTheWay = (job: Job, index: number): boolean =>
    variant.interrupts === "all_ahead"
      ? index < open.indexOf(newest) && isActive(job)
      : job.state === "running" || (job !== newest && isInterruption(job));
  return open
    .filter((job, index) => isInTheWay(job, index) && mayDisturb(newest, job))
    .flatMap((job) => abortRun([job], job.runId, "interrupted"));
}

function replacePause(open: readonly Job[], { now }: Situation): Job[] {
  const paused = open.find(({ state }) => state === "paused");
  const replaces = (job: Job): boolean => hasArrived(job, now) && whilePausedOf(job, paused) === "replace";
  return paused && open.some(replaces) ? abortRun(open, paused.runId, "interrupted") : [];
}

function answerPause(open: readonly Job[], { now }: Situation): Job[] {
  const paused = open.find(({ state }) => state === "paused");
  const asking = open.filter((job) => hasArrived(job, now) && whilePausedOf(job, paused) === "answer");
  if (!paused || asking.length === 0) return [];
  const messages = asking.flatMap(({ runId: id, input }) =>
    input ? { id, content: contentOf(input), whileWaiting: true } : [],
  );
  return [
    { ...woken(paused), resume: { ...paused.resume, messages: [...(paused.resume?.messages ?? []), ...messages] } },
    ...asking.map((job) => ({ ...joined(job, paused), endEventId: paused.endEventId })),
  ];
}
