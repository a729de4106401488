// A decision is checked in the same way wherever it is given.
import { race, systemClock } from "../../core/clock.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { checkStorable } from "../../core/storable.ts";
import type { ApprovalDecision } from "../../core/waits.ts";
import type { WaitRecord } from "../../store/entries.ts";
import { compileSchema } from "../../tools/schema.ts";
import type { CompiledSchema } from "../../tools/types.ts";

const LONGEST_WORDS = 10_000;
const CHECK_MS = 10_000;

export function decisionOf(given: unknown): ApprovalDecision {
  if (typeof given === "boolean") return { approved: given };
  const { approved, args, reason, by, at, ...others } = isObject(given) ? given : ({} as Record<string, unknown>);
  const isWords = (text: unknown): text is string | undefined =>
    text === undefined || (typeof text === "string" && text.length <= LONGEST_WORDS);
  if (typeof approved !== "boolean" || !isWords(reason) || !isWords(by) || Object.keys(others).length > 0) {
    throw new KeelsonError(
      "usage",
      `\`approvals\` must map each call id to true or false, or to { approved, args?, reason?, by? }, where \`reason\` and \`by\` are text of up to ${LONGEST_WORDS} characters.`,
    );
  }
  const changed = approved && args !== undefined && { args: checkStorable(args, "A decision's `args`") };
  return { approved, ...changed, ...(reason && { reason }), ...(by && { by }) };
}

/** `schema` is the tool's own, where this process has it. Otherwise the one that was stored with the wait serves. */
export async function checkChangedArguments(
  wait: WaitRecord,
  decision: ApprovalDecision | undefined,
  schema: CompiledSchema | undefined,
): Promise<void> {
  if (decision?.args === undefined) return;
  const checking = (schema ?? compileSchema(wait.schema ?? { type: "object" })).validate(
    structuredClone(decision.args),
  );
  const answer = await race(Promise.resolve(checking), systemClock, CHECK_MS);
  const validation = typeof answer === "object" ? answer.value : { ok: false, problem: "Its schema did not answer." };
  if (!("problem" in validation)) return;
  throw new KeelsonError(
    "usage",
    `The changed arguments do not fit ${wait.name}, so the call is still undecided. ${validation.problem}`,
  );
}
