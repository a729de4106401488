import { onDemand } from "../core/on-demand.ts";
import { presetOf } from "./presets.ts";
import type { Protocol } from "./protocol.ts";
import type { Api, Model } from "./types.ts";

const MODULES: Record<Api, () => Promise<{ protocol: Protocol }>> = {
  "openai-chat": onDemand(() => import("./openai-chat/request.ts")),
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
