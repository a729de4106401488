// Which of a session's jobs goes next.
import { dueAt, type Job } from "../../store/inbox.ts";
import { type Change, hasArrived, isNew, type Situation } from "./jobs.ts";
import { applyMessages, collectAtTurn, whilePausedOf } from "./messages.ts";

const FIRST_RECHECK_MS = 60_000;

/** When a message that waits behind a pause checks again that nobody has ended the pause from outside the inbox. */
export function recheckAt({ acceptedAt }: Job, now: number): number {
  return now + Math.max(FIRST_RECHECK_MS, Math.floor((now - acceptedAt) / 4));
}

export interface Move extends Change {
  taken?: Job;
}

/** One move at a time: there is no more to do when it changes nothing. Only the session's one worker may ask. */
export function takeNext(open: readonly Job[], situation: Situation): Move {
  const { now, variant } = situation;
  const disturbed = applyMessages(open, situation);
  if (disturbed.length > 0) return { jobs: disturbed };

  const line = open.filter((job) => hasArrived(job, now));
  const next = open.find((job) => !isNew(job) && dueAt(job) <= now) ?? firstInLine(line, open, now);
  if (!next) return { jobs: holdBack(line, now) };

  const [first, ...collected] = variant.collects === "at_their_turn" ? collectAtTurn(next, open, now) : [next];
  const taken: Job = {
    ...first,
    ...crashCount(first),
    state: "running",
    starts: first.starts + 1,
    wakeAt: undefined,
    heldBack: undefined,
  };
  return { taken, jobs: [taken, ...collected] };
}

function firstInLine(line: readonly Job[], open: readonly Job[], now: number): Job | undefined {
  const free = line.filter((job) => !job.steers || !open.some((host) => host.runId === job.steers));
  const paused = open.find(({ state }) => state === "paused");
  const [first] = free;
  const hasItsTurn = (job: Job): boolean =>
    whilePausedOf(job, paused) === "replace" || (job === first && !paused && dueAt(job) <= now);
  return free.find((job) => job.input?.mode === "interrupt" && hasItsTurn(job)) ?? free.find(hasItsTurn);
}

/** Takes the messages that cannot go yet out of the workers' sight. */
function holdBack(line: readonly Job[], now: number): Job[] {
  return line.filter((job) => dueAt(job) <= now).map((job) => ({ ...job, wakeAt: recheckAt(job, now) }));
}

/** A job that is found running has lost its worker. After the first time, that counts only if it had got to work. */
function crashCount({ state, crashes = 0, retrying }: Job): Pick<Job, "crashes" | "retrying"> | undefined {
  if (state !== "running") return undefined;
  return { crashes: crashes === 0 || retrying ? crashes + 1 : crashes, retrying: undefined };
}

/**
 * A crash takes every run of its process with it. So a run's last try is made beside no other suspect, and a crash
 * then is taken to be its own.
 */
export function judgeCrashes({ crashes = 0 }: Job, maxCrashes: number): "run" | "run_apart" | "stop" {
  const limit = Math.max(2, maxCrashes);
  return crashes >= limit ? "stop" : crashes === limit - 1 ? "run_apart" : "run";
}
