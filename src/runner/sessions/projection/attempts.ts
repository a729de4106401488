// Calls to models, as items.
import { callsOf, textOf } from "../../../core/messages.ts";
import type { Usage } from "../../../core/usage.ts";
import type { Entry, EntryOf } from "../../../store/entries.ts";
import type { ItemOf } from "./items.ts";
import type { Rows } from "./rows.ts";
import { describeFailure, describeRemedy } from "./words.ts";

type AttemptKind = "reply" | "failure" | "spend";

export function spentIn(entry: Entry): Usage | undefined {
  return "attempt" in entry ? entry.attempt.usage : entry.type === "spend.child" ? entry.usage : undefined;
}

export function readAttempt(rows: Rows, entry: EntryOf<AttemptKind>, step: number): ItemOf<AttemptKind> {
  const { startedAt, ...attempt } = entry.attempt;
  if (entry.type === "spend") {
    const { purpose, error } = entry;
    const body = { kind: "spend", ...attempt, step, purpose, ...(error && { error }) } as const;
    // Nobody knows how long a call lasted that a crash cut off.
    return purpose === "crash" ? rows.add(body) : rows.addSince(startedAt, body);
  }
  if (entry.type === "failure") {
    const { failure, decision } = entry;
    const remedy = describeRemedy(decision.action, "model" in decision ? decision.model : undefined);
    const cause = describeFailure(failure);
    return rows.addSince(startedAt, { kind: "failure", ...attempt, step, failure, cause, decision, remedy });
  }
  const { message, cut = false } = entry;
  const calls = callsOf(message).length;
  return rows.addSince(startedAt, { kind: "reply", ...attempt, step, calls, cut, text: "" }, textOf(message.content));
}
