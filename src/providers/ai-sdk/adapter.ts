import { KeelsonError } from "../../core/errors.ts";
import { onDemand } from "../../core/on-demand.ts";
import type { Adapter } from "../types.ts";
import type { AiSdkModel, AiSdkModelOptions } from "./types.ts";

const load = onDemand(() => import("./call.ts"));

/**
 * Makes an `adapter` of an AI SDK language model, or of a provider such as `cohere`, which is then given each model's id.
 * The model is called below the SDK's own retries, so every failure reaches Keelson's recovery.
 */
export function fromAiSdkModel(
  model: AiSdkModel | ((id: string, key: string | undefined) => AiSdkModel),
  options: AiSdkModelOptions = {},
): Adapter {
  if (typeof model !== "function") check(model);
  return async (request, observer) => {
    // The SDK's own providers take settings as a second argument, and have no use for the key.
    const key = typeof model === "function" && !("languageModel" in model) ? request.key : undefined;
    const chosen = typeof model === "function" ? check(model(request.model.id, key)) : model;
    return (await load()).callAiSdkModel(chosen, options, request, observer);
  };
}

function check(model: AiSdkModel): AiSdkModel {
  if (typeof model?.doStream === "function" && /^v[2-4]$/.test(model.specificationVersion)) return model;
  throw new KeelsonError(
    "usage",
    'fromAiSdkModel takes a language model of AI SDK 5, 6 or 7, such as cohere("command-a"). For a name, use gateway("NAME").',
  );
}
