export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `undefined` for text that is not whole JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? "null";
  const fields: string[] = [];
  for (const key of Object.keys(value).sort()) fields.push(`${JSON.stringify(key)}:${canonicalJson(value[key])}`);
  return `{${fields.join(",")}}`;
}

/** Whether arrays and objects nest deeper than `limit`. Safe on input that would overflow the stack. */
export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return limit === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, limit - 1));
}

/**
 * A deep copy that shares its strings, which are nearly all of a history. With `change`, every string goes through that,
 * so an instance of a class becomes a plain object and hides none.
 */
export function copyJson(value: unknown, change?: (text: string) => string): unknown {
  if (typeof value === "string" && change) return change(value);
  if (Array.isArray(value)) return value.map((item) => copyJson(item, change));
  if (!isObject(value)) return value;
  if (Object.getPrototypeOf(value) !== Object.prototype && !change) return structuredClone(value);
  const copy = { ...value };
  for (const key of Object.keys(copy)) copy[key] = copyJson(copy[key], change);
  return copy;
}
