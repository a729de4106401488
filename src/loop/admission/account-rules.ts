// The policy's account, as a shared record.
import {
  type Account,
  createAccount,
  type Draw,
  type DrawVerdict,
  drawOnAccount,
  lapseAccount,
  settleAccount,
} from "@keelson/policy";
import { isObject } from "../../core/json.ts";
import type { LineRules } from "./shared-line.ts";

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
