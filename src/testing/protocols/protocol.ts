// The provider's side of a wire protocol. It shares no code with the adapters, so that it can catch their mistakes.
import { isObject, type JsonObject, parseJson } from "../../core/json.ts";
import { headOf } from "../../core/text.ts";
import type { ApiFault, Prompt, ScriptedRequest, SeenMessage } from "../types.ts";

/** A scripted reply with every blank filled in. */
export interface Answer {
  text: string;
  reasoning: string;
  /** `id` is the script's own, if it gave one. */
  calls: { id?: string; freshId: string; name: string; args: string }[];
  finish: "stop" | "length" | "refusal";
  usage: { input: number; output: number; cacheRead: number };
}

export interface ErrorResponse {
  status: number;
  body: JsonObject;
  headers?: Record<string, string>;
}

export interface Overflow {
  tokens: number;
  window: number;
}

export interface Protocol {
  /** Matches the end of the URL's path. */
  path: RegExp;
  version: string;
  keyOf(headers: Record<string, string>): string | undefined;
  /** Throws a `Rejection` for what breaks the protocol's own rules. */
  read(request: Pick<ScriptedRequest, "body" | "url" | "key">): Prompt;
  /** A stream that is cut has its `content` and lacks its `ending`. */
  write(answer: Answer, request: ScriptedRequest): { content: string[]; ending: string[] };
  error(fault: ApiFault, model: string, overflow: Overflow): ErrorResponse;
  streamError: string;
  keepAlive: string;
}

export class Rejection extends Error {}

export function demand(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new Rejection(complaint);
}

export const stringAt = (value: unknown): string => (typeof value === "string" ? value : "");
export const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** An optional field that must be a list of objects. */
export function listAt(value: unknown, field: string): JsonObject[] {
  if (value === undefined || value === null) return [];
  demand(Array.isArray(value) && value.every(isObject), `${field} must be an array of objects`);
  return value;
}

export function argumentsAt(value: unknown): JsonObject {
  const args = parseJson(stringAt(value));
  demand(isObject(args), "function.arguments in a tool call must be valid JSON that holds an object");
  return args;
}

/** Checks a tool's declaration and returns its name. */
export function declaredTool(name: unknown, schema: unknown): string {
  const root = objectAt(schema ?? { type: "object" });
  const isPlain = root.type === "object" && !(root.anyOf || root.oneOf || root.allOf);
  demand(isPlain, `Invalid schema for function '${name}': the root must be an object, with no union`);
  return stringAt(name);
}

/** Reads content that is a string or a list of parts with a `type`. */
export function seenMessage(role: SeenMessage["role"], content: unknown): SeenMessage {
  if (typeof content === "string") return { role, text: content, images: 0, calls: [] };
  const parts = listAt(content, "content");
  const texts = parts.flatMap(({ type, text }) => {
    if (typeof text === "string") return text;
    return /^(document|file|input_file)$/.test(stringAt(type)) ? "[document]" : [];
  });
  const images = parts.filter((part) => stringAt(part.type).includes("image")).length;
  return { role, text: texts.join("\n"), images, calls: [] };
}

/** A checksum that stands in for a signature: it holds only for the same facts, and needs no memory. */
export function signatureOf(...facts: (string | undefined)[]): string {
  const text = facts.join("\n").toWellFormed();
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return btoa(`sig-${(hash >>> 0).toString(16).padStart(8, "0")}`);
}

const SHORTEST_DELTA = 12;
const MOST_DELTAS = 40;

export function deltasOf(text: string): string[] {
  const size = Math.max(SHORTEST_DELTA, Math.ceil(text.length / MOST_DELTAS));
  const deltas: string[] = [];
  for (let rest = text; rest; ) {
    const delta = headOf(rest, size);
    deltas.push(delta);
    rest = rest.slice(delta.length);
  }
  return deltas;
}

export const dataEvent = (data: JsonObject): string => `data: ${JSON.stringify(data)}\n\n`;

export const namedEvent = (type: string, data: JsonObject = {}): string =>
  `event: ${type}\n${dataEvent({ type, ...data })}`;

export const KEEP_ALIVE_COMMENT = ": keep-alive\n\n";

export function retryHeaders(fault: ApiFault): Record<string, string> {
  if (fault.fault !== "rateLimit" || fault.retryAfterMs === undefined) return {};
  return { "retry-after-ms": `${fault.retryAfterMs}`, "retry-after": `${Math.ceil(fault.retryAfterMs / 1000)}` };
}
