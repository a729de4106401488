// Children that work side by side draw on their parents' limits. They share a process, so their reservations are in memory.
import { type Amount, judgeSpending } from "@keelson/policy";
import { totalTokens } from "../../core/usage.ts";
import type { Run } from "../run.ts";
import type { PlaceInLine } from "./place-in-line.ts";

interface Reserved extends Amount {
  steps: number;
  /** Those who wait for one of the run's reservations to end. */
  waiting: Set<() => void>;
}

const reservations = new WeakMap<Run, Reserved>();

function reservedOn(run: Run): Reserved {
  const reserved = reservations.get(run) ?? { costUsd: 0, tokens: 0, steps: 0, waiting: new Set() };
  reservations.set(run, reserved);
  return reserved;
}

function verdictOf(run: Run): ReturnType<typeof judgeSpending> {
  const { usage, steps, childSteps } = run.session.state.run;
  const reserved = reservedOn(run);
  const verdicts = [
    judgeSpending(run.limits.maxCostUsd, usage.costUsd ?? 0, reserved.costUsd),
    judgeSpending(run.limits.maxTokens, totalTokens(usage), reserved.tokens),
    judgeSpending(run.limits.maxSteps, steps + childSteps, reserved.steps),
  ];
  if (verdicts.includes("spent")) return "spent";
  return reserved.steps > 0 && verdicts.includes("wait") ? "wait" : "go";
}

/** Grants `false` when a parent's limit is spent. `cancel` ends the reservation, once the parents have been charged. */
export function reserveOnParents(child: Run, worst: Amount): PlaceInLine<boolean> {
  const parents: Run[] = [];
  for (let run = child.parent; run; run = run.parent) parents.push(run);
  let isReserved = false;
  let waitsOn: Reserved | undefined;
  let resolve: (isAllowed: boolean) => void = () => {};
  const granted = new Promise<boolean>((settle) => {
    resolve = settle;
  });

  function add(sign: number): void {
    isReserved = sign > 0;
    for (const reserved of parents.map(reservedOn)) {
      reserved.costUsd += sign * worst.costUsd;
      reserved.tokens += sign * worst.tokens;
      reserved.steps += sign;
    }
  }

  function look(): void {
    waitsOn?.waiting.delete(look);
    const verdicts = parents.map(verdictOf);
    const full = verdicts.includes("spent") ? undefined : parents[verdicts.indexOf("wait")];
    waitsOn = full && reservedOn(full);
    if (waitsOn) return void waitsOn.waiting.add(look);
    if (!verdicts.includes("spent")) add(1);
    resolve(isReserved);
  }

  look();
  return {
    granted,
    isHeldBack: () => waitsOn !== undefined,
    cancel() {
      waitsOn?.waiting.delete(look);
      if (!isReserved) return;
      add(-1);
      for (const { waiting } of parents.map(reservedOn)) for (const next of [...waiting]) next();
    },
  };
}
