import type { JsonObject } from "../../core/json.ts";

/** What Keelson uses of a language model of the AI SDK. `never` lets the options of any version in. */
export interface AiSdkModel {
  readonly specificationVersion: string;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}

export interface AiSdkModelOptions {
  /** As in the AI SDK, by its provider's name. */
  providerOptions?: Record<string, JsonObject>;
}
