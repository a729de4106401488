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

const loaded = new WeakMap<Model, Protocol>();

export function loadProtocol(model: Model): Protocol | Promise<Protocol> {
  return loaded.get(model) ?? importProtocol(model);
}

async function importProtocol(model: Model): Promise<Protocol> {
  let { protocol } = await MODULES[model.provider.api]();
  if (presetOf(model.provider)?.cloud) protocol = (await loadClouds()).onCloud(protocol, model);
  loaded.set(model, protocol);
  return protocol;
}
