// Remedies that change the request.
import { lessonFromRefusal } from "./parameters.ts";
import { type CountedBudget, type Rule, type Situation, spentOf } from "./situation.ts";
import type { EmptyKind, Instruction } from "./types.ts";
import { backoffMs } from "./waits.ts";

/** Above this share of the window, stalls and repeated empty replies are put down to the prompt's size. */
const CROWDED = 0.65;
const SMALLEST_USEFUL_OUTPUT = 1024;
const PAYLOAD_TOO_LARGE = 413;
/** "Missing `reasoning_content` field", "reasoning_content is missing", "reasoning_content … must be passed back". */
const WANTS_REASONING = /^(?=.*reasoning_content)(?=.*(missing|required|must be (passed|provided|included)))/is;
/** Anthropic: "The block is bound to a different conversation." */
const STALE_REASONING = /bound to a different|prefix_mismatch/i;

const isCrowded = ({ request }: Situation): boolean => request.promptTokens > request.contextWindow * CROWDED;

export const changeParameter: Rule = {
  says: "drop, rename or lower the parameter, and remember that for the model",
  budget: "parameterChanges",
  plan({ failure, request }) {
    const learns = lessonFromRefusal(failure, request);
    return learns && { action: "change_parameter", learns };
  },
};

export const dropStaleReasoning: Rule = {
  says: "drop the reasoning so far, if it was signed for another system prompt or tool list",
  plan: ({ failure, request }) =>
    request.hasReasoning && STALE_REASONING.test(failure.message)
      ? { action: "portable_history", only: "reasoning" }
      : undefined,
};

export const portableHistory: Rule = {
  says: "send the history in its most portable form, and keep to that in this session",
  plan({ failure, request }) {
    if (request.portable) return undefined;
    const learns = WANTS_REASONING.test(failure.message)
      ? { parameters: { reasoning_content: { value: "" } } }
      : undefined;
    return { action: "portable_history", ...(learns && { learns }) };
  },
};

export const removeRefusedImages: Rule = {
  says: "replace refused images with a note",
  budget: "imageRemovals",
  plan({ failure, request }) {
    const blamed = failure.imageRefused || failure.status === PAYLOAD_TOO_LARGE;
    return blamed && request.images ? { action: "remove_images", which: request.images } : undefined;
  },
};

export const removeSuspectImages: Rule = {
  says: "replace images that the model has not yet seen with a note",
  budget: "imageRemovals",
  plan: ({ request }) => (request.images === "new" ? { action: "remove_images", which: "new" } : undefined),
};

export const lowerOutput: Rule = {
  says: "lower the output reservation, if that is enough",
  budget: "outputReductions",
  plan({ failure, request }) {
    const limit = failure.contextLimit ?? failure.tokenAllowance;
    if (!limit) return undefined;
    // Some servers report only a lower bound of the input, so the new reservation leaves a real margin.
    const input = Math.max(failure.inputTokens ?? 0, request.promptTokens);
    const reserved = request.maxOutputTokens ?? (failure.inputTokens ? limit : 0);
    const maxOutputTokens = Math.floor(Math.min((limit - input) * 0.8, reserved / 2));
    const enough = input + reserved > limit * 0.9 && maxOutputTokens >= SMALLEST_USEFUL_OUTPUT;
    return enough ? { action: "lower_output", maxOutputTokens, learns: { contextWindow: limit } } : undefined;
  },
};

export const compact: Rule = {
  says: "compact",
  budget: "overflowCompactions",
  plan: ({ request }) => (request.canCompact ? { action: "compact" } : undefined),
};

export const compactToAllowance: Rule = {
  says: "compact a request that is larger than the whole per-minute allowance",
  budget: "overflowCompactions",
  plan: ({ failure: { tokenAllowance }, request }) =>
    tokenAllowance && request.canCompact ? { action: "compact", learns: { contextWindow: tokenAllowance } } : undefined,
};

export const compactWhenCrowded: Rule = {
  says: "compact, if the prompt is above 65% of the window",
  budget: "idleCompactions",
  plan: (situation, used) => (isCrowded(situation) ? compact.plan(situation, used) : undefined),
};

const EMPTY_BUDGETS: Record<EmptyKind, CountedBudget> = {
  reasoning_only: "reasoningOnlyRetries",
  blank: "blankRetries",
  no_message: "noMessageRetries",
  error: "emptyErrorRetries",
};

export const compactWhenEmptyAgain: Rule = {
  says: "compact, if it happens again with the prompt above 65% of the window",
  budget: "overflowCompactions",
  plan(situation, used) {
    const again = Object.values(EMPTY_BUDGETS).some((budget) => spentOf(situation, budget) > 0);
    return again && !situation.failure.malformedCall ? compactWhenCrowded.plan(situation, used) : undefined;
  },
};

export function instructAfter(kind: EmptyKind, says: string): Rule {
  return {
    says,
    budget: EMPTY_BUDGETS[kind],
    plan(situation, used) {
      const { failure, budgets, random } = situation;
      if ((failure.empty ?? "error") !== kind) return undefined;
      const providerFault = kind === "error" && !failure.malformedCall;
      const waitMs = providerFault ? backoffMs(budgets.backoffMs, used, budgets.maxBackoffMs, random) : 0;
      return { action: "instruct", instruction: instructionFor(situation), waitMs };
    },
  };
}

function instructionFor({ failure, request }: Situation): Instruction {
  if (failure.malformedCall) return "malformed_call";
  if (failure.empty === "reasoning_only") return "reasoning_only";
  return request.justCompacted ? "after_compaction" : "empty";
}
