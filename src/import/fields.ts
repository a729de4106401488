// Reads another program's data, in which any field may be absent or of the wrong kind.
import { isObject, type JsonObject } from "../core/json.ts";

export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((inner, key) => (isObject(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), value);
}

export function objectAt(value: unknown, ...path: string[]): JsonObject {
  const found = valueAt(value, ...path);
  return isObject(found) ? found : {};
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = valueAt(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** Trimmed, and never empty. */
export function wordAt(value: unknown, ...path: string[]): string | undefined {
  const found = valueAt(value, ...path);
  return (typeof found === "string" && found.trim()) || undefined;
}

export function positiveAt(value: unknown, ...path: string[]): number | undefined {
  const found = valueAt(value, ...path);
  const number = typeof found === "number" || typeof found === "string" ? Number(found) : 0;
  return number > 0 && Number.isFinite(number) ? number : undefined;
}

/** Without the fields that say nothing: `undefined`, or an empty list or object. */
export function pruned<Fields extends object>(fields: Fields): Fields {
  const says = (value: unknown): boolean =>
    typeof value === "object" && value !== null ? Object.keys(value).length > 0 : value !== undefined;
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => says(value))) as Fields;
}
