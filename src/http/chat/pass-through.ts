// What of a client's own protocol a caller may send on. The provider's account is the operator's, not the caller's.
import { type ClientRequest, clientOrigin, type Wire } from "../../core/client.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { callsOf, isProviderTool, type Message } from "../../core/messages.ts";
import { forbidden } from "../errors.ts";
import type { Call } from "../route.ts";

/** They turn on a provider's tools, name or store something there, or choose another model or account behind a proxy. */
const RESTRICTED = new Set([
  ...["web_search_options", "search_parameters", "plugins", "mcp_servers", "data_sources", "documents"],
  ...["conversation", "prompt", "container", "cached_content", "store", "previous_response_id", "extra_body"],
  ...["models", "route", "preset", "fallbacks", "api_base", "base_url", "api_key", "extra_headers"],
]);
const STORED_FILE = "a file that is stored at the provider";
const STORED_AT_PROVIDER = /^(file_id|container_id|vector_store_ids?)$/;
/** Anthropic takes four, and ours are two. */
const SPARE_MARKS = 2;

function wiresOf(history: readonly Message[]): Wire[] {
  return history
    .flatMap((message) => [message, ...message.content])
    .flatMap((each) => ("wire" in each && each.wire) || []);
}

function namesStored(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, inner]) => (inner && STORED_AT_PROVIDER.test(key)) || namesStored(inner));
}

function restrictedIn(client: ClientRequest): string | undefined {
  const [tool] = client.providerTools ?? [];
  if (tool) return `the provider's tool ${JSON.stringify(tool.type).slice(0, 100)}`;
  const [field] = Object.entries(client.fields ?? {}).find(([name, value]) => value && RESTRICTED.has(name)) ?? [];
  if (field) return `the field "${field}"`;
  return namesStored(client.fields) ? STORED_FILE : undefined;
}

/** For a caller who is no admin: the only providers that the request may reach, unless it may reach all. */
export async function providersFor(
  { runner, caller }: Call,
  client: ClientRequest,
  history: readonly Message[],
  isStored: boolean,
): Promise<string[] | undefined> {
  const namesFile = namesStored(wiresOf(history));
  const restricted = namesFile ? STORED_FILE : restrictedIn(client);
  if (!restricted) return undefined;
  // A session's later requests would send it on to other providers.
  if (namesFile && isStored) throw forbidden(`Only an admin may put ${STORED_FILE} into a session. Send its bytes.`);
  const own = await runner.keys.ownProviders(caller.tenant);
  if (own.length > 0) return own;
  throw forbidden(`Leave out ${restricted}: it needs the permission "admin", or your tenant's own key.`);
}

/** The call of a provider's tool names things that are stored there. Without its block, the model is told of it in words. */
export function withoutProviderBlocks(history: readonly Message[]): Message[] {
  return history.map((message) =>
    message.role === "assistant" && message.content.some(isProviderTool)
      ? {
          ...message,
          content: message.content.map((part) => (isProviderTool(part) ? { ...part, opaque: undefined } : part)),
        }
      : message,
  );
}

/** Names each result's tool, and says which protocol wrote each reply. */
export function completed(history: readonly Message[], { api }: ClientRequest): Message[] {
  const toolNames = new Map<string, string>();
  return history.map((message) => {
    if (message.role === "toolResult") return { ...message, toolName: toolNames.get(message.toolCallId) ?? "unknown" };
    if (message.role === "user") return message;
    for (const { id, name } of callsOf(message)) toolNames.set(id, name);
    return { ...message, origin: clientOrigin(api) };
  });
}

/** Where the client's cache marks leave no room for ours. */
export function cacheMarksOf(
  { fields, system = [], tools = {} }: ClientRequest,
  history: readonly Message[],
): ClientRequest["marks"] {
  const isMarked = (holder: JsonObject | undefined): boolean => isObject(holder?.cache_control);
  const inHead = [...system, ...Object.values(tools)].filter(isMarked).length;
  if (inHead > SPARE_MARKS || isMarked(fields) || wiresOf(history).some((wire) => isMarked(wire.fields))) return "all";
  return inHead > 0 ? "head" : undefined;
}
