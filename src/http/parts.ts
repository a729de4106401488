// The parts of a message, from what a client of any format sent.
import type { ClientApi } from "../core/client.ts";
import { readFileInput } from "../core/files.ts";
import { imagePartOf } from "../core/images.ts";
import { isObject, type JsonObject, parseJson } from "../core/json.ts";
import type { Content, TextPart } from "../core/messages.ts";
import { clipMiddle } from "../core/text.ts";
import { isTooDeep } from "./body.ts";
import { badRequest } from "./errors.ts";

const LONGEST_STAND_IN = 100_000;

export function filePart(given: {
  url?: string;
  data?: string | Uint8Array;
  mimeType?: string;
  name?: string;
}): Content[number] {
  const part = readFileInput(given);
  if ("problem" in part) throw badRequest(`A file ${part.problem}.`);
  return part;
}

export function imagePart(url: string): Content[number] {
  const part = imagePartOf(url.trim());
  if (!part) throw badRequest("An image must be an https: URL, or a data: URL in base64.");
  return part;
}

export function argumentsOf(text = ""): JsonObject {
  const parsed = isTooDeep(text) ? undefined : parseJson(text);
  return isObject(parsed) ? parsed : {};
}

/** `undefined` when it has no field. */
export function unlessEmpty(fields: JsonObject): JsonObject | undefined {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** Keeps a block's other fields, for a provider of the same protocol. */
export function withFields<Part extends object>(part: Part, api: ClientApi, others: JsonObject): Part {
  const fields = unlessEmpty(others);
  return fields ? { ...part, wire: { api, fields } } : part;
}

/** A block that has no neutral form. Its own protocol gets it whole, and any other its JSON. */
export function unknownPart(api: ClientApi, block: JsonObject): TextPart {
  return { type: "text", text: clipMiddle(JSON.stringify(block), LONGEST_STAND_IN), wire: { api, fields: block } };
}
