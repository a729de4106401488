// What the live suite runs against: the provider whose key is in the environment, or else llama.cpp.
import { resolveConfig } from "../../../src/config/resolve.ts";
import type { Config } from "../../../src/config/types.ts";
import type { Api, ModelConfig } from "../../../src/providers/types.ts";
import { hostedBackend } from "./hosted.ts";
import { llamaBackend } from "./llama.ts";
import { freePort } from "./server.mjs";

export interface Backend {
  name: string;
  apis: Api[];
  /** Whether a prompt that is too long can be had cheaply enough to let the server refuse one. */
  overflows: boolean;
  /** The event, after the tool's result, at which a kill is sure to land in the middle of the job. */
  midJob: "text.delta" | "tool.end";
  config(api: Api, model?: ModelConfig): Config;
  /** Resolves when it answers. */
  start(): Promise<void>;
  kill(): Promise<void>;
}

/** `localWindow` is the context window that llama.cpp is started with. */
export async function chooseBackend(localWindow: number): Promise<Backend> {
  const model = process.env.KEELSON_LIVE_MODEL || undefined;
  const settings = model === "local" ? undefined : await resolveConfig({}, process.env, { model });
  const port = await freePort();
  return settings?.model ? hostedBackend(settings.model, settings.providers, port) : llamaBackend(port, localWindow);
}
