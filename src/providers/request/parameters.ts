// Finds and changes the options of a body by the names that providers use for them in errors.
import type { ParameterChange } from "@keelson/policy";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { ModelRequest } from "../types.ts";

/** These are the request itself: without one of them it would ask something else. */
const ESSENTIAL = new Set([
  "model",
  "messages",
  "input",
  "contents",
  "tools",
  "system",
  "instructions",
  "systemInstruction",
]);
/** What is inside these is the user's data, not options. */
const CLOSED = new Set(["schema", "responseJsonSchema", "metadata"]);

interface Place {
  holder: JsonObject;
  key: string;
}

export function holdsParameter(fields: JsonObject, name: string): boolean {
  return find(fields, name).length > 0;
}

export function changeParameters(fields: JsonObject, changes: Readonly<Record<string, ParameterChange>> = {}): void {
  const lessons = Object.entries(changes);
  // A lesson may concern the new name of a parameter, so renaming goes first.
  for (const [name, change] of lessons) if (change && "rename" in change) rename(fields, name, change.rename);
  for (const [name, change] of lessons) {
    if (change === null) drop(fields, name);
    else if ("value" in change) set(fields, name, change.value);
  }
}

/** For fields inside messages and tools, which `changeParameters` does not reach. */
export function isDropped({ parameters = {} }: ModelRequest, leaf: string): boolean {
  return Object.entries(parameters).some(([name, change]) => change === null && leafOf(name) === leaf);
}

export function leafOf(name: string): string {
  return name.slice(name.lastIndexOf(".") + 1);
}

function rename(fields: JsonObject, name: string, replacement: string): void {
  const newKey = leafOf(replacement);
  if (ESSENTIAL.has(newKey)) return;
  for (const { holder, key } of find(fields, name)) {
    const value = holder[key];
    delete holder[key];
    holder[newKey] ??= value;
  }
}

function set(fields: JsonObject, name: string, value: string | number): void {
  for (const { holder, key } of find(fields, name)) {
    const given = holder[key];
    if (typeof value === "string" || (typeof given === "number" && given > value)) holder[key] = value;
  }
}

function drop(fields: JsonObject, name: string): void {
  for (const { holder, key } of find(fields, name)) {
    delete holder[key];
    const emptied = Object.values(holder).every((value) => value === undefined);
    if (emptied) {
      for (const place of places(fields)) if (place.holder[place.key] === holder) delete place.holder[place.key];
    }
  }
}

/** By its whole path if that fits, else by the end of it. Case, dots and underscores count for nothing. */
function find(fields: JsonObject, name: string): Place[] {
  const plain = (text: string): string => text.toLowerCase().replace(/[._]/g, "");
  const all = places(fields);
  const fits = (path: string[]): boolean => plain(path.join("")) === plain(name);
  const whole = all.filter(({ path }) => fits(path));
  return whole.length > 0 ? whole : all.filter(({ path }) => path.some((_, from) => fits(path.slice(from))));
}

function places(holder: JsonObject, parents: string[] = []): (Place & { path: string[] })[] {
  return Object.entries(holder).flatMap(([key, value]) => {
    if (value === undefined || (parents.length === 0 && ESSENTIAL.has(key))) return [];
    const path = [...parents, key];
    return [{ holder, key, path }, ...(isObject(value) && !CLOSED.has(key) ? places(value, path) : [])];
  });
}
