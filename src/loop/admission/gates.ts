// Gets one call through the gate of one of its model's keys.

import { preloadable } from "../../core/on-demand.ts";
import type { Run } from "../run.ts";
import type { ModelGate } from "./model-gate.ts";
import type { Approach, Departure, Passage } from "./passage.ts";
import type { Waited } from "./place-in-line.ts";

type Passing = Waited<Passage, Departure>;

const loadWaiting = preloadable(() => import("./wait-at-gates.ts"));

export function passGates(run: Run, approach: Approach): Passing | Promise<Passing> {
  const gate = run.limiter.gate(approach.target.model, approach.target.key);
  return gate.opening ? gate.opening.then(() => passAt(gate, run, approach)) : passAt(gate, run, approach);
}

function passAt(gate: ModelGate, run: Run, approach: Approach): Passing | Promise<Passing> {
  const { model, key, promptTokens } = approach.target;
  const ask = { id: approach.id, promptTokens, limit: { ...model.provider.rateLimit, ...model.rateLimit } };
  const pass = gate.passAtOnce(ask);
  if (pass) return { grant: { key, gate, pass } };

  return loadWaiting().then(({ waitAtGates }) => waitAtGates(run, approach, ask));
}
