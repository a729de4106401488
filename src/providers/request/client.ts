// Puts back what a chat client sent in this same protocol, less the fields that the provider has refused.
import type { Wire } from "../../core/client.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { asObject, asText } from "../response/fields.ts";
import type { ModelRequest } from "../types.ts";
import { isDropped } from "./parameters.ts";

/** A strict schema goes as it was written. Without `strict`, ours is the safer one. */
const SCHEMAS = ["parameters", "input_schema"];

function laidOver(ours: JsonObject, theirs: JsonObject, request: ModelRequest): JsonObject {
  const taken = Object.entries(theirs).filter(([name]) => name === "type" || !isDropped(request, name));
  if (theirs.type !== undefined) return Object.fromEntries(taken);
  // Chat Completions has an image's `detail` beside its address.
  const nested = isObject(ours.image_url) && { image_url: { ...asObject(theirs.image_url), ...ours.image_url } };
  return { ...ours, ...Object.fromEntries(taken), ...nested };
}

export function withWire(
  block: JsonObject,
  source: { wire?: Wire } | undefined,
  request: ModelRequest,
  level: "fields" | "message" = "fields",
): JsonObject {
  const theirs = source?.wire?.api === request.model.provider.api && source.wire[level];
  return theirs ? laidOver(block, theirs, request) : block;
}

export function clientTool(definition: unknown, request: ModelRequest): unknown {
  const { tools = {} } = request.client ?? {};
  const outer = asObject(definition);
  const ours = asObject(outer.function ?? outer);
  const name = asText(ours.name);
  if (!Object.hasOwn(tools, name)) return definition;
  const isWanted = ([field]: [string, unknown]): boolean => !SCHEMAS.includes(field) || !isDropped(request, "strict");
  const laid = laidOver(ours, Object.fromEntries(Object.entries(tools[name] ?? {}).filter(isWanted)), request);
  return outer.function ? { ...outer, function: laid } : laid;
}

/** Whether the client put a field of this name inside a tool or a message. */
export function isClientField({ client, messages }: ModelRequest, name: string): boolean {
  const wires = messages.flatMap((message) => [message, ...message.content]).map((each) => "wire" in each && each.wire);
  const sets = [
    ...Object.values(client?.tools ?? {}),
    ...(client?.system ?? []),
    ...wires.flatMap((wire) => (wire ? [wire.fields, wire.message] : [])),
  ];
  return !["type", "text", ...SCHEMAS].includes(name) && sets.some((fields) => fields && Object.hasOwn(fields, name));
}
