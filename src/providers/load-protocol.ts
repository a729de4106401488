import type { Protocol } from "./protocol.ts";
import type { Api } from "./types.ts";

const MODULES: Record<Api, () => Promise<{ protocol: Protocol }>> = {
  "openai-chat": () => import("./openai-chat/request.ts"),
  "openai-responses": () => import("./openai-responses/request.ts"),
  anthropic: () => import("./anthropic/request.ts"),
  gemini: () => import("./gemini/request.ts"),
};

/** `import()` is slow even for a module that is already loaded. */
const loaded: Partial<Record<Api, Protocol>> = {};

export async function loadProtocol(api: Api): Promise<Protocol> {
  loaded[api] ??= (await MODULES[api]()).protocol;
  return loaded[api];
}
