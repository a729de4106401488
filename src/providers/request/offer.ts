import { applyToolChoiceCompatibility, applyToolChoicePolicy, normalizeFunctionToolParameters } from "@keelson/policy";
import type { ToolChoice } from "../../core/run.ts";
import { thinksUnasked } from "../families.ts";
import { type Quirks, quirksOf } from "../presets.ts";
import type { ModelRequest, ToolSpec } from "../types.ts";
import { isDropped } from "./parameters.ts";

/** The tools as this model takes them. `choice` is absent where the model is free, and always when there are no tools. */
export interface Offer {
  system: string | undefined;
  tools: ToolSpec[];
  choice?: Exclude<ToolChoice, "auto">;
}

const AUTO_ONLY = { allowRequiredToolChoice: false, allowNamedToolChoice: false };
const COMPATIBILITY = {
  ignored: AUTO_ONLY,
  auto_only: AUTO_ONLY,
  unnamed: { allowNamedToolChoice: false },
  auto_when_thinking: { requireAutoWhenThinking: true },
};

/** A choice that the model cannot be held to is asked for in the system prompt, or met by offering no tools. */
export function offerOf(request: ModelRequest, protocolLimit?: Quirks["toolChoice"]): Offer {
  const { model, toolChoice = "auto", thinking } = request;
  const system = request.system?.trim() ? request.system : undefined;
  const refused = isDropped(request, "tool_choice");
  const limit = refused ? "ignored" : (protocolLimit ?? quirksOf(model.provider).toolChoice);
  if (toolChoice === "none" && (limit === "ignored" || limit === "auto_only")) return { system, tools: [] };

  const modelProvider = model.provider.api === "gemini" ? "google" : model.provider.preset;
  const tools = request.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: {
      type: "object",
      ...normalizeFunctionToolParameters(parameters, { modelProvider, modelId: model.id }),
    },
  }));
  if (tools.length === 0 || toolChoice === "auto") return { system, tools };

  const wanted = typeof toolChoice === "string" ? toolChoice : { type: "function" as const, function: toolChoice };
  const { normalizedToolChoice: allowed } = applyToolChoiceCompatibility({
    toolChoice: wanted,
    thinkingEnabled: thinking ? thinking !== "off" : thinksUnasked(model),
    compatibility: limit && COMPATIBILITY[limit],
  });
  if (allowed === wanted) return { system, tools, choice: toolChoice };
  const { extraSystemPrompt } = applyToolChoicePolicy({ tools, toolChoice: wanted });
  const choice = allowed === "required" ? allowed : undefined;
  return { system: [system, extraSystemPrompt].filter(Boolean).join("\n\n"), tools, choice };
}
