// Processes that wait for one gate or one budget take turns, so that a busy one cannot starve the others.

/** A process is passed over when it is this late for its turn. */
const GRACE_MS = 150;
/** How soon to ask again after giving way. */
const GIVE_WAY_MS = 10;
/** Another process may change what there is to wait for. */
const LONGEST_WAIT_MS = 1_000;
/** A wait with no known end is looked at again after this share of the time in which nothing was granted. */
const BACKOFF = 0.25;

export interface Waiting {
  holder: string;
  /** Of its first call. Lower goes first. */
  priority: number;
  count: number;
  since: number;
  until: number;
  /** When it was last granted anything, or began to wait. */
  heldSince?: number;
}

export interface Line<State> {
  state: State;
  /** In the order of their turns. */
  waiting: Waiting[];
}

/** With `isOpenEnded`, the wait ends when another call does, and `waitMs` is only the soonest to ask again. */
export type Admission<State, Grant> =
  { state: State; grant: Grant } | { state: State; waitMs: number; isOpenEnded?: boolean };

export interface Visit<State, Ask, Grant> {
  holder: string;
  now: number;
  /** The first of this process's calls, in order, and how many it has in all. */
  asks: readonly { ask: Ask; priority: number }[];
  count: number;
  admit(state: State, ask: Ask, holder: string, now: number): Admission<State, Grant>;
}

export interface Served<State, Grant> {
  line: Line<State>;
  /** For the first so many asks. */
  grants: Grant[];
  /** When to come again for the rest. */
  waitMs: number;
}

/** Admits a process's calls until one has to wait. A process that has been served goes to the back. */
export function serveLine<State, Ask, Grant>(line: Line<State>, visit: Visit<State, Ask, Grant>): Served<State, Grant> {
  const { holder, now, asks, count } = visit;
  const waiting = presentIn(line, now, holder);
  const own = waiting.findIndex((entry) => entry.holder === holder);
  const isAhead = (entry: Waiting, index: number, priority: number): boolean =>
    index !== own && (entry.priority < priority || (entry.priority === priority && (own < 0 || index < own)));

  let { state } = line;
  let waitMs = 0;
  let heldSince = Math.min(now, waiting[own]?.heldSince ?? now);
  const grants: Grant[] = [];
  for (const { ask, priority } of asks) {
    const admission = visit.admit(state, ask, holder, now);
    const ahead = waiting.filter((entry, index) => isAhead(entry, index, priority));
    const backoffMs = Math.ceil((now - heldSince) * BACKOFF);
    if ("waitMs" in admission) {
      state = admission.state;
      waitMs = Math.max(admission.waitMs, admission.isOpenEnded ? backoffMs : 0);
    } else if (ahead.length > 0) {
      // Those ahead may have backed off, and there is little use in asking before they are due.
      const dueInMs = Math.max(...ahead.map(({ until }) => until - GRACE_MS - now));
      waitMs = Math.max(GIVE_WAY_MS, Math.min(dueInMs, backoffMs));
    } else {
      [state, heldSince] = [admission.state, now];
      grants.push(admission.grant);
      continue;
    }
    break;
  }
  waitMs = Math.min(waitMs, LONGEST_WAIT_MS);

  const others = waiting.filter((entry) => entry.holder !== holder);
  const { priority = 0 } = asks[grants.length] ?? asks.at(-1) ?? {};
  const entry = {
    holder,
    priority,
    count: count - grants.length,
    since: now,
    until: now + waitMs + GRACE_MS,
    heldSince,
  };
  const place = own < 0 || grants.length > 0 ? others.length : own;
  return { line: { state, waiting: entry.count > 0 ? others.toSpliced(place, 0, entry) : others }, grants, waitMs };
}

/** How far the clocks of two machines may differ. A time further ahead was written before a clock was set back. */
export const CLOCK_SKEW_MS = 5_000;

/** The processes that still wait. One that is late keeps its own place. */
export function presentIn({ waiting }: Line<unknown>, now: number, self?: string): Waiting[] {
  return waiting.filter(
    ({ holder, since, until }) => holder === self || (now <= until && since <= now + CLOCK_SKEW_MS),
  );
}
