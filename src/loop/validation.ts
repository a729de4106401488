import { race } from "../core/clock.ts";
import type { CompiledSchema, Validation } from "../tools/types.ts";
import { deadlineOf } from "./limits.ts";
import type { Run } from "./run.ts";

/**
 * A schema is the user's code, so it gets a tool's time and no more. Gives nothing when the run was aborted or
 * reached its time limit first, which says nothing about the value.
 */
export function validateInTime(
  run: Run,
  schema: CompiledSchema,
  value: unknown,
  timeoutMs: number = run.timeouts.toolMs,
): Validation | Promise<Validation | undefined> {
  const checking = schema.validate(value);
  return checking instanceof Promise ? inTime(run, checking, timeoutMs) : checking;
}

async function inTime(run: Run, checking: Promise<Validation>, timeoutMs: number): Promise<Validation | undefined> {
  const leftMs = deadlineOf(run) - run.clock.now();
  const answer = await race(checking, run.clock, Math.min(timeoutMs, leftMs), run.signal);
  if (typeof answer === "object") return answer.value;
  if (answer === "aborted" || leftMs <= timeoutMs) return undefined;
  return { ok: false, problem: `The value could not be checked: its schema did not answer within ${timeoutMs} ms.` };
}
