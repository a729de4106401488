import { onDemand } from "../core/on-demand.ts";
import { protocol as chatCompletions } from "./openai-chat/request.ts";
import { presetOf } from "./presets.ts";
import type { Protocol } from "./protocol.ts";
import type { Api, Model } from "./types.ts";

const MODULES: Record<Api, () => Promise<{ protocol: Protocol }>> = {
  // Most providers speak it, and it takes less time to compile than a file takes to load.
  "openai-chat": async () => ({ protocol: chatCompletions }),
  "openai-responses": onDemand(() => import("./openai-responses/request.ts")),
  anthropic: onDemand(() => import("./anthropic/request.ts")),
  gemini: onDemand(() => import("./gemini/request.ts")),
};

export const loadEveryProtocol = (): Promise<unknown> => Promise.all(Object.values(MODULES).map((load) => load()));

const loadClouds = onDemand(() => import("./clouds/protocols.ts"));

export async function loadProtocol(model: Model): Promise<Protocol> {
  const { protocol } = await MODULES[model.provider.api]();
  return presetOf(model.provider)?.cloud ? (await loadClouds()).onCloud(protocol, model) : protocol;
}
