// What a paused run waits for, and since when. The console uses this too, so it imports only types.
import type { RunResult } from "../../core/run.ts";
import type { Wait } from "../../core/waits.ts";
import type { DatedWait, Pause, RunSummary } from "./types.ts";

/** `result` is the journal's. The command line and the library pause runs that have no job. */
export function pauseOf(
  runId: string | undefined,
  open: readonly RunSummary[],
  result: Pick<RunResult, "status" | "pending" | "waits"> | undefined,
): Pause | undefined {
  const job = open.find((other) => other.runId === runId);
  const { status, pending = [], waits = [] } = job ?? result ?? {};
  return status === "paused" ? { isStored: job !== undefined, pending, waits } : undefined;
}

const keyOf = ({ callId, kind, name, until, details }: Wait): string =>
  JSON.stringify([callId, kind, name, until, details]);

/** A run pauses anew when one of its waits ends, so each dates from the first of the pauses in a row that list it. */
export function dateWaits(
  waits: readonly Wait[],
  stops: readonly { at: number; result: RunResult }[],
  now: number,
): DatedWait[] {
  let starts = new Map<string, number>();
  for (const { at, result } of stops) {
    if (result.waits) starts = new Map(result.waits.map(keyOf).map((key) => [key, starts.get(key) ?? at]));
  }
  return waits.map((wait) => ({ ...wait, since: starts.get(keyOf(wait)) ?? stops.at(-1)?.at ?? now }));
}
