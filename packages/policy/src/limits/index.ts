export {
  type Account,
  type Amount,
  createAccount,
  type Draw,
  type DrawVerdict,
  drawOnAccount,
  lapseAccount,
  mergeAccount,
  renewAccount,
  reservedIn,
  settleAccount,
} from "./account.ts";
export {
  createGate,
  describeGate,
  expectedWaitMs,
  type Gate,
  type GateAsk,
  isLimit,
  isPressed,
  type Pass,
  passGate,
} from "./gate.ts";
export { readRateHeaders } from "./headers.ts";
export { decideAtGate, type GateVerdict, keepsKey, usableKeys } from "./leaving.ts";
export { type Admission, type Line, presentIn, type Served, serveLine } from "./line.ts";
export { leaveGate } from "./move.ts";
export { type CallOutcome, hearRates, lapseGate, resetGate, settleGate } from "./outcomes.ts";
export { judgeSpending } from "./spending.ts";
export type * from "./types.ts";
