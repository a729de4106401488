import { isObject, type JsonObject } from "../../core/json.ts";
import type { Protocol } from "../protocol.ts";
import { asList } from "../response/fields.ts";
import type { ModelRequest } from "../types.ts";
import { clientTool } from "./client.ts";
import { toWire } from "./encode.ts";
import { History } from "./history.ts";
import { changeParameters } from "./parameters.ts";
import { resumeOf } from "./resume.ts";

const TAIL = Buffer.from("]}");

/** What a conversation has rendered so far. `style` is all that its history's bytes depend on. */
interface Rendered {
  style: string;
  history: History;
  head?: { inputs: unknown[]; bytes: Buffer };
}

const conversations = new WeakMap<object, Rendered>();

/** The body as a few buffers, of which only the newest turns cost anything to make. */
export function renderBody(protocol: Protocol, request: ModelRequest): Uint8Array[] {
  const rendered = renderHistory(protocol, request);
  const { model, system, tools, toolChoice, thinking, maxOutputTokens, sampling, outputSchema, cacheKey } = request;
  const { unsignedTurn } = rendered.history;
  const inputs = [model, system, tools, toolChoice, thinking, maxOutputTokens, sampling, outputSchema, cacheKey];
  const all = [...inputs, request.providerTools, request.client, thinking && unsignedTurn, resumeOf(request)];
  if (!rendered.head?.inputs.every((input, i) => input === all[i])) {
    rendered.head = { inputs: all, bytes: renderHead(protocol, request, unsignedTurn) };
  }
  return [rendered.head.bytes, ...rendered.history.pieces(request), TAIL];
}

/** The body without its history. */
export function bodyFields(protocol: Protocol, request: ModelRequest): JsonObject {
  return finalFields(protocol, request, renderHistory(protocol, request).history.unsignedTurn);
}

function renderHistory(protocol: Protocol, request: ModelRequest): Rendered {
  const { model, origin, portable, parameters, conversation } = request;
  const style = `${model.ref}\n${model.provider.api}\n${origin}\n${portable}\n${parameters && JSON.stringify(parameters)}`;
  let rendered = conversations.get(conversation);
  if (rendered?.style !== style) {
    rendered = { style, history: new History(protocol) };
    conversations.set(conversation, rendered);
  }
  try {
    rendered.history.update(request);
  } catch (error) {
    // A message that cannot be rendered leaves nothing half done.
    conversations.delete(conversation);
    throw error;
  }
  return rendered;
}

/** Everything up to the first turn of the history. */
function renderHead(protocol: Protocol, request: ModelRequest, unsignedTurn: boolean): Buffer {
  const { [protocol.historyField]: opening, ...fields } = finalFields(protocol, request, unsignedTurn);
  const json = toWire({ ...fields, [protocol.historyField]: opening ?? [] }, request.model);
  return Buffer.from(json.slice(0, -TAIL.length) + (opening ? "," : ""));
}

function finalFields(protocol: Protocol, request: ModelRequest, unsignedTurn: boolean): JsonObject {
  const { [protocol.historyField]: _history, tools, ...params } = structuredClone(request.model.params ?? {});
  const { client } = request;
  const own = protocol.fields(request, unsignedTurn);
  if (client?.tools && own.tools) own.tools = asList(own.tools).map((tool) => clientTool(tool, request));
  const fields = merge(client?.fields ? merge(own, structuredClone(client.fields)) : own, params);
  // The config's tools are also the provider's own, such as web search, and stand beside the run's.
  const providerTools = [...asList(tools), ...(request.providerTools ?? []), ...(client?.providerTools ?? [])];
  if (providerTools.length > 0) fields.tools = [...asList(fields.tools), ...providerTools];
  changeParameters(fields, request.parameters);
  protocol.reconcile?.(fields, request);
  return fields;
}

/** Objects merge field by field, and `null` removes a field. */
function merge(base: JsonObject, extra: JsonObject): JsonObject {
  const merged = { ...base };
  for (const [name, value] of Object.entries(extra)) {
    const own = merged[name];
    merged[name] = isObject(own) && isObject(value) ? merge(own, value) : (value ?? undefined);
  }
  return merged;
}
