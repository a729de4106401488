// Servers send null, leave fields out and get types wrong. These read any such field as an empty one.
import { isObject, type JsonObject } from "../../core/json.ts";

const NO_FIELDS: JsonObject = Object.freeze({});
const NO_ITEMS: readonly unknown[] = Object.freeze([]);

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : NO_FIELDS;
}

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NO_ITEMS;
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asCount(value: unknown): number {
  return typeof value === "number" && value > 0 && Number.isFinite(value) ? value : 0;
}

/** Arguments come as JSON text, or from some servers already parsed. */
export function asArguments(value: unknown): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}

/** The `text` of each part in a list, joined. */
export function joinParts(parts: unknown, separator = ""): string {
  return asList(parts)
    .map((part) => asText(asObject(part).text))
    .join(separator);
}
