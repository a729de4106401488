// The policy's gate and account, as the two kinds of shared record.
import {
  type Account,
  createAccount,
  createGate,
  type Draw,
  type DrawVerdict,
  drawOnAccount,
  type Gate,
  type GateAsk,
  lapseAccount,
  lapseGate,
  type Pass,
  passGate,
  settleAccount,
  settleGate,
} from "@keelson/policy";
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

const isAmount = (value: unknown): boolean => isObject(value) && [value.costUsd, value.tokens].every(Number.isFinite);

export const ACCOUNT_RULES: LineRules<Account, Draw, DrawVerdict> = {
  create: createAccount,
  isState: (account): account is Account =>
    isObject(account) &&
    isAmount(account.spent) &&
    isObject(account.reserved) &&
    Object.values(account.reserved).every((held) => isObject(held) && isAmount(held.worst) && isAmount(held.input)),
  admit: drawOnAccount,
  undo: (account, draw, _verdict, now) => settleAccount(account, draw, undefined, now),
  withdraw: (account, draw, now) => settleAccount(account, draw, undefined, now),
  holdersIn: ({ reserved }) => Object.values(reserved).map(({ holder }) => holder),
  lapse: lapseAccount,
};
