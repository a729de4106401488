// Gets one call through the gate of one of its model's keys.

import { preloadable } from "../../core/on-demand.ts";
import type { Run } from "../run.ts";
import type { Approach, Departure, Passage } from "./passage.ts";
import type { Waited } from "./place-in-line.ts";

type Passing = Waited<Passage, Departure>;

const loadWaiting = preloadable(() => import("./wait-at-gates.ts"));

export function passGates(run: Run, approach: Approach): Passing | Promise<Passing> {
  const { id, target } = approach;
  const { model, key, promptTokens } = target;
  const gate = run.limiter.gate(model, key);
  if (gate.opening) return gate.opening.then(() => passGates(run, approach));
  const ask = { id, promptTokens, limit: { ...model.provider.rateLimit, ...model.rateLimit } };
  const pass = gate.passAtOnce(ask);
  if (pass) return { grant: { key, gate, pass } };

  return loadWaiting().then(({ waitAtGates }) => waitAtGates(run, approach, ask));
}
