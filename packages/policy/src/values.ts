// Readers for values that come from outside and may have any shape.

export type Fields = Record<string, unknown>;

export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isFiniteNumber(value: unknown): value is number {
  return Number.isFinite(value);
}

export function fieldOf(value: unknown, key: string): unknown {
  return isRecord(value) ? value[key] : undefined;
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The trimmed text, or "" for anything but a string. */
export function trimmed(value: unknown): string {
  return typeof value === "string" ? value.trim() : "";
}

export function without(fields: Fields, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

/** Those of `keys` that have a value. */
export function pick(fields: Fields, keys: readonly string[]): Fields {
  return Object.fromEntries(keys.filter((key) => fields[key] !== undefined).map((key) => [key, fields[key]]));
}

/** The name of a tool or of a call, in OpenAI's nested shape or a flat one; "" when it has none. */
export function toolNameOf(tool: unknown): string {
  return trimmed(fieldOf(fieldOf(tool, "function"), "name")) || trimmed(fieldOf(tool, "name"));
}

export function parseOrUndefined(json: string): unknown {
  try {
    return JSON.parse(json.trim());
  } catch {
    return undefined;
  }
}
