// Remedies for a reply that arrived whole and is no answer.
import type { CountedBudget, Rule } from "./situation.ts";
import type { Instruction } from "./types.ts";

function askAgain(instruction: Instruction, budget: CountedBudget, says: string): Rule {
  return { says, budget, plan: () => ({ action: "instruct", instruction, waitMs: 0 }) };
}

export const askForRealCall: Rule = askAgain(
  "leaked_call",
  "leakedCallRetries",
  "say that a call in the text is not run",
);
export const askForMissingCall: Rule = askAgain("missing_call", "missingCallRetries", "say that no call arrived");
export const askToStopRepeating: Rule = askAgain(
  "repetition",
  "repetitionRetries",
  "say that the reply repeated itself",
);
