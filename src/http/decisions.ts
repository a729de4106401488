// Decisions, by whatever route they come.
import * as is from "../config/shape.ts";
import type { Caller } from "../core/callers.ts";
import { isObject } from "../core/json.ts";
import type { Approval, ApprovalDecision } from "../core/waits.ts";
import { badRequest } from "./errors.ts";
import { anything } from "./shapes.ts";

interface DecisionFields extends Partial<ApprovalDecision> {
  callId?: string;
}

export interface ApprovalBody extends DecisionFields {
  approvals?: Record<string, Approval> | (ApprovalDecision & { callId: string })[];
  approve?: boolean;
}

const FIELDS = {
  approved: is.boolean,
  args: is.about("Replaces the model's arguments.", anything),
  reason: is.about("Shown to the model.", is.text),
  by: is.about("Ignored: the caller's name is stored.", is.text),
};

export const decisions = is.named(is.either(is.boolean, is.object(FIELDS, { required: ["approved"] }), isObject));

const listed = is.list(is.object({ callId: is.text, ...FIELDS }, { required: ["callId", "approved"] }));
const wrapped = is.object<ApprovalBody>(
  {
    approvals: is.either(decisions, listed, Array.isArray),
    callId: is.text,
    ...FIELDS,
    approved: is.about("For `callId`, or without it for every call that waits.", is.boolean),
    approve: is.about("The same as `approved`.", is.boolean),
  },
  { aliases: { id: "callId" } },
);

export const approvalBody = is.either(wrapped, decisions, isBareMap);

/** `{ [callId]: decision }` */
function isBareMap(value: unknown): boolean {
  const entries = Object.entries(value ?? {});
  const isCall = ([key, inner]: [string, unknown]): boolean =>
    (typeof inner === "boolean" || isObject(inner)) && !/^approv|^args$/.test(key);
  return entries.length > 0 && entries.every(isCall);
}

function signed({ name: by }: Caller, given: Approval): ApprovalDecision {
  return typeof given === "boolean" ? { approved: given, by } : { ...given, by };
}

/** Puts the caller's name on each. */
export function decisionsBy(
  caller: Caller,
  given: Readonly<Record<string, Approval>>,
): Record<string, ApprovalDecision> {
  return is.mapValues(given, (decision) => signed(caller, decision));
}

export function decisionsIn(
  body: ApprovalBody,
  caller: Caller,
): { byCall: Record<string, ApprovalDecision> } | { forAll: ApprovalDecision } {
  if (isBareMap(body)) return { byCall: decisionsBy(caller, body as Record<string, Approval>) };
  const { approvals = {}, callId, approve, approved = approve, ...details } = body;
  if (approve === !approved) throw badRequest("approve and approved disagree. Send only one of them.");
  const pairs = Array.isArray(approvals)
    ? approvals.map(({ callId, ...decision }) => [callId, decision])
    : Object.entries(approvals);
  if (approved !== undefined && callId !== undefined) pairs.push([callId, { approved, ...details }]);
  if (pairs.length > 0) return { byCall: decisionsBy(caller, Object.fromEntries(pairs)) };
  if (approved !== undefined) return { forAll: signed(caller, { approved, ...details }) };
  throw badRequest('The body must hold a decision, such as { "approvals": { "CALL_ID": true } }.');
}
