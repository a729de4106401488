// How a call waits: without its lane, in sight, and no longer than its run has.
import { race } from "../../core/clock.ts";
import type { GateCause } from "../../core/events.ts";
import { priorityOf, type Rank } from "../../core/fair-queue.ts";
import type { Run } from "../run.ts";

/** A shorter wait keeps its lane, and is not worth an event. */
const BRIEF_MS = 50;
/** A longer one is written down while it lasts, for whoever looks at the journal. */
const LONG_MS = 1_000;
/** Passes that have waited longer for a lane would be sent in a burst. */
const STALE_PASS_MS = 500;

/** A call's place in a line. */
export interface PlaceInLine<Grant> {
  granted: Promise<Grant>;
  /** False while it only waits for the store to answer. */
  isHeldBack(): boolean;
  /** Gives up the place, or what has been granted. */
  cancel(): void;
}

export interface Patience<Reason> {
  cause: GateCause;
  model: string;
  /** The budget's. */
  name?: string;
  deadline: number;
  /** Asked every so often. Whatever it gives ends the wait. */
  review?: { everyMs: number; judge(waitedMs: number): Reason | undefined };
}

/** With neither, the run was aborted, its time is up, or it must come again. */
export type Waited<Grant, Reason> = { grant?: Grant; reason?: Reason };

/** Runs that are under way and runs that begin take turns as tenants do, so that neither starves the other. */
export function rankOf({ session }: Run): Rank {
  const { request, calls = 0 } = session.state.run;
  return { priority: priorityOf(request.trigger), group: `${calls > 0 ? "+" : "-"}${request.tenant ?? ""}` };
}

export async function waitFor<Grant, Reason = never>(
  run: Run,
  place: PlaceInLine<Grant>,
  { deadline, review, ...subject }: Patience<Reason>,
): Promise<Waited<Grant, Reason>> {
  const { clock, signal } = run;
  const startedAt = clock.now();
  const upTo = async (ms: number): Promise<Waited<Grant, Reason> | undefined> => {
    const outcome = await race(place.granted, clock, Math.min(ms, deadline - clock.now()), signal);
    if (typeof outcome === "object") return { grant: outcome.value };
    return outcome === "aborted" || clock.now() >= deadline ? leaving({}) : undefined;
  };
  const leaving = (waited: Waited<Grant, Reason>): Waited<Grant, Reason> => {
    place.cancel();
    return waited;
  };
  const sitOut = async (): Promise<Waited<Grant, Reason>> => {
    for (;;) {
      const reason = review?.judge(clock.now() - startedAt);
      const waited = reason ? leaving({ reason }) : await upTo(review?.everyMs ?? Infinity);
      if (waited) return waited;
    }
  };

  do {
    const waited = await upTo(BRIEF_MS);
    if (waited) return waited;
  } while (!place.isHeldBack());

  run.emit({ type: "gate.wait", ...subject });
  const cancelNote = clock.after(LONG_MS, () => {
    run.session.record({ type: "delay", reason: subject.cause, model: subject.model, startedAt });
    // The next commit fails too, where the run can be ended.
    run.session.commit().catch(() => {});
  });
  try {
    const { waited, at } = await run.idle(sitOut().then((waited) => ({ waited, at: clock.now() })));
    return waited.grant && subject.cause === "rate" && clock.now() - at > STALE_PASS_MS ? leaving({}) : waited;
  } finally {
    cancelNote();
    run.session.record({ type: "gate.wait", ...subject, startedAt });
    run.emit({ type: "gate.end", ...subject, waitedMs: clock.now() - startedAt });
  }
}
