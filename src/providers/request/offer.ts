import {
  applyToolChoiceCompatibility,
  applyToolChoicePolicy,
  normalizeFunctionToolParameters,
  portableToolSchema,
} from "@keelson/policy";
import type { JsonObject } from "../../core/json.ts";
import type { ToolChoice } from "../../core/run.ts";
import { thinksUnasked } from "../families.ts";
import { type Quirks, quirksOf } from "../presets.ts";
import type { Model, ModelRequest, ToolSpec } from "../types.ts";
import { shownSchema } from "./parameter-names.ts";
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

  const tools = request.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: shownSchema(request, name, schemaFor(model, parameters)),
  }));
  if (tools.length === 0 || toolChoice === "auto") return { system, tools };

  const wanted = typeof toolChoice === "string" ? toolChoice : { type: "function" as const, function: toolChoice };
  const { normalizedToolChoice: allowed } = applyToolChoiceCompatibility({
    toolChoice: wanted,
    thinkingEnabled: thinking ? thinking !== "off" : thinksUnasked(model),
    compatibility: limit && COMPATIBILITY[limit],
  });
  if (allowed === wanted) return { system, tools, choice: toolChoice };
  const choice = allowed === "required" ? allowed : undefined;
  return { system: [system, choiceInstruction(tools, toolChoice)].filter(Boolean).join("\n\n"), tools, choice };
}

/** The words that stand in for a forced choice. */
export function choiceInstruction(tools: readonly ToolSpec[], choice: ToolChoice): string | undefined {
  const toolChoice = typeof choice === "string" ? choice : { type: "function" as const, function: choice };
  return applyToolChoicePolicy({ tools, toolChoice }).extraSystemPrompt;
}

/** Gemini's own protocol takes bounds and patterns, which its imitation of Chat Completions does not. */
function schemaFor({ id, provider }: Model, parameters: JsonObject): JsonObject {
  if (provider.api === "gemini") return portableToolSchema(parameters, { inline: true });
  return normalizeFunctionToolParameters(portableToolSchema(parameters), {
    modelProvider: provider.preset,
    modelId: id,
  });
}
