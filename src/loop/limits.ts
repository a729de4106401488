// What keeps a run from running away.
import { judgeLoop, judgeSpending } from "@keelson/policy";
import type { Limits } from "../core/run.ts";
import { NO_USAGE, totalTokens, type Usage } from "../core/usage.ts";
import { TO_MODEL } from "./instructions.ts";
import { correct } from "./recovery/correction.ts";
import type { Ending, Run } from "./run.ts";

const METERS: { limit: keyof Limits; unit: string; used(run: Run): number }[] = [
  { limit: "maxSteps", unit: "steps", used: ({ session: { state } }) => state.run.steps + state.run.childSteps },
  { limit: "maxTokens", unit: "tokens", used: ({ session }) => totalTokens(session.state.run.usage) },
  { limit: "maxCostUsd", unit: "dollars", used: ({ session }) => session.state.run.usage.costUsd ?? 0 },
  { limit: "maxDurationMs", unit: "ms", used: elapsedMs },
];

/** Checked before each call to a model. A child run also stops at its parents' limits. */
export function checkLimits(run: Run): Ending | undefined {
  for (const { limit, unit, used } of METERS) {
    const allowed = run.limits[limit];
    if (allowed === null || judgeSpending(allowed, used(run), 0) !== "spent") continue;
    const spent = `${Number(used(run).toPrecision(6))} ${used(run) === 1 ? unit.replace(/(?<!m)s$/, "") : unit}`;
    return {
      status: "blocked",
      reason: "budget",
      message: `The run has used ${spent}, and \`limits.${limit}\` is ${allowed}. Resume it with a higher limit to go on.`,
    };
  }
  return run.budgetStop ?? (run.parent && checkLimits(run.parent));
}

/** How many tokens of output would use up what is left to the run, or to a parent. */
export function outputLeft(run: Run, costOf: ((usage: Usage) => number) | undefined): number {
  const { maxTokens, maxCostUsd } = run.limits;
  const { usage } = run.session.state.run;
  const tokenPrice = maxCostUsd === null || !costOf ? 0 : costOf({ ...NO_USAGE, output: 1_000 }) / 1_000;
  return Math.min(
    (maxTokens ?? Infinity) - totalTokens(usage),
    tokenPrice > 0 ? ((maxCostUsd ?? Infinity) - (usage.costUsd ?? 0)) / tokenPrice : Infinity,
    run.parent ? outputLeft(run.parent, costOf) : Infinity,
  );
}

/** Of the limits, only time holds back a tool. */
export function checkTime(run: Run): Ending | undefined {
  return timeLeftMs(run) <= 0 ? checkLimits(run) : undefined;
}

export function elapsedMs({ session, clock }: Pick<Run, "session" | "clock">): number {
  const { run } = session.state;
  return run.elapsedMs + Math.max(0, clock.now() - run.updatedAt);
}

/** When the time limit of the run, or of a parent, is reached, on the run's own clock. */
export function deadlineOf(run: Run): number {
  return run.clock.now() + timeLeftMs(run);
}

function timeLeftMs(run: Run): number {
  const { maxDurationMs } = run.limits;
  const own = maxDurationMs === null ? Infinity : maxDurationMs - elapsedMs(run);
  return run.parent ? Math.min(own, timeLeftMs(run.parent)) : own;
}

export function chargeParents({ parent }: Pick<Run, "parent">, usage: Usage, steps: number): void {
  parent?.session.record({ type: "spend.child", usage, steps });
  if (parent) chargeParents(parent, usage, steps);
}

export async function commitParents({ parent }: Pick<Run, "parent">): Promise<void> {
  if (parent) await Promise.all([parent.session.commit(), commitParents(parent)]);
}

/** Warns a model that repeats itself, and stops one that does not listen. */
export function checkLoops(run: Run): Ending | undefined {
  const { guard, loopWarned } = run.session.state.run.counters;
  const verdict = judgeLoop(guard, run.retries);
  if (verdict.action === "continue") return undefined;
  if (verdict.action === "warn") {
    return loopWarned ? undefined : correct(run, "tool_loop", "warn", TO_MODEL.loopWarning(verdict.repeats));
  }

  const tool = run.session.state.messages.findLast((message) => message.role === "toolResult")?.toolName;
  const what = `The model repeated the same calls (last: ${tool}) with the same results ${verdict.repeats} times`;
  const message =
    verdict.reason === "tool_loop"
      ? `${what}, despite a warning. Tell it what to do instead, or resume with another model. If it must poll, raise \`retries.toolLoopStop\`.`
      : `${what} right after a compaction, so it has lost its place. Tell it where it was, or resume with a model whose window is larger.`;
  return { status: "blocked", reason: verdict.reason, message };
}
