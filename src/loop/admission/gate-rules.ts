// The policy's gate, as a shared record.
import { createGate, type Gate, type GateAsk, lapseGate, type Pass, passGate, settleGate } from "@keelson/policy";
import { isObject } from "../../core/json.ts";
import type { LineRules } from "./shared-line.ts";

export const GATE_RULES: LineRules<Gate, GateAsk, Pass> = {
  create: createGate,
  isState: (gate): gate is Gate =>
    isObject(gate) &&
    [gate.limit, gate.stated, gate.debts, gate.places].every(isObject) &&
    [gate.at, gate.closedMs, gate.recentCalls, gate.inputRatio, gate.output].every(Number.isFinite),
  admit: passGate,
  undo: (gate, _ask, pass, now) => settleGate(gate, pass, { kind: "unsent" }, now),
  withdraw: ({ places: { ...places }, ...gate }, { id }) => {
    delete places[id];
    return { ...gate, places };
  },
  holdersIn: ({ places }) => Object.values(places),
  lapse: lapseGate,
};
