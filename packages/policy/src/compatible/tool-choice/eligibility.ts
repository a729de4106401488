import { toolNameOf, trimmed } from "../../values.ts";

export interface ToolEligibility {
  toolName: string;
  status: string;
  approvalRequired?: boolean;
}

const OFFERED_STATUSES = new Set(["enabled-eligible", "installed-awaiting-approval"]);

/** The tools that may be offered to the model. A tool with no entry may be. */
export function filterEligibleTools<Tool>(input: {
  tools: readonly Tool[];
  eligibility?: readonly ToolEligibility[];
}): Tool[] {
  if (!input.eligibility?.length) return [...input.tools];
  const offered = new Map(
    input.eligibility.map((entry) => [trimmed(entry.toolName), OFFERED_STATUSES.has(entry.status)]),
  );
  return input.tools.filter((tool) => {
    const name = toolNameOf(tool);
    return name !== "" && offered.get(name) !== false;
  });
}
