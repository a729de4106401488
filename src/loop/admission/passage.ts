import type { GateVerdict, Pass, Streak } from "@keelson/policy";
import type { Model } from "../../providers/types.ts";
import type { Key } from "../model/models.ts";
import type { Target } from "../model/target.ts";
import type { ModelGate } from "./model-gate.ts";

export interface Passage {
  key: Key;
  gate: ModelGate;
  pass: Pass;
}

export interface Approach {
  /** The call's. */
  id: string;
  target: Target;
  chain: readonly Model[];
  streak: Streak;
  deadline: number;
}

export type Departure = Exclude<GateVerdict, { action: "wait" }>;
