import type { Streak } from "../recovery/streak.ts";
import type { GateVerdict } from "./leaving.ts";

/** A move is no failure, so it spends nothing. */
export function leaveGate(streak: Streak, model: string, verdict: GateVerdict & { action: "next_model" }): Streak {
  const left = verdict.mayReturn ? streak.left : { ...streak.left, [model]: "for_good" as const };
  return { ...streak, model: verdict.model, left, triedKeys: [], maxOutputTokens: undefined, paced: undefined };
}
