// What a chat client sent beyond the neutral request. It reaches only a provider that speaks the client's protocol.
import type { ThinkingLevel } from "@keelson/policy";
import type { JsonObject } from "./json.ts";

export type ClientApi = "openai-chat" | "openai-responses" | "anthropic";

/** The other fields of a block, such as a cache mark. With a `type`, they are the whole block. */
export interface Wire {
  api: ClientApi;
  fields?: JsonObject;
  /** Those of the message that the block opens. */
  message?: JsonObject;
}

export interface ClientRequest {
  api: ClientApi;
  /** For the top of the body. */
  fields?: JsonObject;
  /** Anthropic's `anthropic-beta` header. */
  beta?: string;
  /** By name, the other fields of each of the client's tools. With a `type`, they are the whole definition. */
  tools?: Record<string, JsonObject>;
  providerTools?: JsonObject[];
  /** Only these providers may be asked, since the request needs its tenant's own key. */
  providers?: string[];
  /** Anthropic's system prompt, as blocks. */
  system?: (JsonObject & { text: string })[];
  /** Anthropic's `thinking`, which goes as it is for as long as the run thinks at this level. */
  thinking?: { level: ThinkingLevel; value: JsonObject };
  /** The client has set cache marks, which leave no room for ours: in the head of the request, or anywhere. */
  marks?: "head" | "all";
  /** For a conversation that has no session: what a session would have kept. */
  conversation?: { cacheKey: string; keys?: Record<string, string> };
}

/** The `origin` of a reply that a client has sent back: some provider of that protocol wrote it. */
export function clientOrigin(api: string): string {
  return `client ${api}`;
}
