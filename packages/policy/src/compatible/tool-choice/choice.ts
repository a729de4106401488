import { fieldOf, toolNameOf } from "../../values.ts";
import { normalizeAnthropicToolChoice, type ToolChoice } from "./anthropic.ts";
import { filterEligibleTools, type ToolEligibility } from "./eligibility.ts";

/** What a provider can do with `tool_choice`. Everything is allowed unless it says otherwise. */
export interface ToolChoiceCompatibility {
  requireAutoWhenThinking?: boolean;
  allowRequiredToolChoice?: boolean;
  allowNamedToolChoice?: boolean;
  /** Default "auto". */
  requiredFallback?: "auto" | "none";
  /** Default "required". */
  namedFallback?: "auto" | "none" | "required";
}

export interface ToolChoiceRequest<Choice> {
  toolChoice: Choice;
  thinkingEnabled?: boolean;
  compatibility?: ToolChoiceCompatibility;
}

export interface ToolChoiceResult<Choice> {
  normalizedToolChoice: Choice | ToolChoice;
  warnings: string[];
}

/** Lowers a tool choice to one that the provider takes. */
export function applyToolChoiceCompatibility<Choice>(request: ToolChoiceRequest<Choice>): ToolChoiceResult<Choice> {
  const { thinkingEnabled, compatibility = {} } = request;
  const choice = normalizeAnthropicToolChoice(request.toolChoice);
  const lower = (to: "auto" | "none" | "required", refused: string): ToolChoiceResult<Choice> => ({
    normalizedToolChoice: to,
    warnings: [`The provider does not take ${refused}, so the tool choice is "${to}".`],
  });
  const requiredAllowed = compatibility.allowRequiredToolChoice !== false;
  const insteadOfRequired = compatibility.requiredFallback ?? "auto";

  const forcesCall = choice != null && choice !== "auto" && choice !== "none";
  if (forcesCall && thinkingEnabled && compatibility.requireAutoWhenThinking) {
    return lower("auto", "a forced tool call while thinking");
  }
  if (choice === "required" && !requiredAllowed) return lower(insteadOfRequired, "a required tool call");
  if (isNamed(choice) && compatibility.allowNamedToolChoice === false) {
    const fallback = compatibility.namedFallback ?? "required";
    return lower(fallback === "required" && !requiredAllowed ? insteadOfRequired : fallback, "a named tool");
  }
  return { normalizedToolChoice: choice, warnings: [] };
}

/** The tools to offer, the choice to send and the words that back it up. Throws when the choice cannot be met. */
export function applyToolChoicePolicy<Tool, Choice>(
  request: ToolChoiceRequest<Choice> & { tools: readonly Tool[]; eligibility?: readonly ToolEligibility[] },
): ToolChoiceResult<Choice> & { tools: Tool[]; extraSystemPrompt?: string } {
  const result = applyToolChoiceCompatibility(request);
  const choice = result.normalizedToolChoice;
  const tools = filterEligibleTools(request);

  if (choice === "none") return { ...result, tools: [] };
  if (choice === "required") {
    if (tools.length === 0) throw new Error('The tool choice is "required", but there are no tools to call.');
    return { ...result, tools, extraSystemPrompt: "You must call one of the available tools before you answer." };
  }
  if (!isNamed(choice)) return { ...result, tools };

  const name = toolNameOf(choice);
  if (!name) throw new Error("The tool choice names no tool: set function.name.");
  const named = tools.filter((tool) => toolNameOf(tool) === name);
  if (named.length === 0) {
    const fault = request.tools.some((tool) => toolNameOf(tool) === name) ? "an ineligible" : "an unknown";
    const available = tools.map(toolNameOf).join(", ") || "none";
    throw new Error(`The tool choice names ${fault} tool, "${name}". Available tools: ${available}.`);
  }
  return { ...result, tools: named, extraSystemPrompt: `You must call the ${name} tool before you answer.` };
}

function isNamed(choice: unknown): boolean {
  return fieldOf(choice, "type") === "function";
}
