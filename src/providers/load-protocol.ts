import { onDemand } from "../core/on-demand.ts";
import type { Protocol } from "./protocol.ts";
import type { Api } from "./types.ts";

const MODULES: Record<Api, () => Promise<{ protocol: Protocol }>> = {
  "openai-chat": onDemand(() => import("./openai-chat/request.ts")),
  "openai-responses": onDemand(() => import("./openai-responses/request.ts")),
  anthropic: onDemand(() => import("./anthropic/request.ts")),
  gemini: onDemand(() => import("./gemini/request.ts")),
};

export async function loadProtocol(api: Api): Promise<Protocol> {
  return (await MODULES[api]()).protocol;
}
