// Turns OpenClaw's variables and secret references into text for a Keelson config.
import { readFileSync } from "node:fs";
import { readConfigFile } from "../../config/file.ts";
import { cleanPath, savedText } from "../../config/pasted.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { objectAt, wordAt } from "../fields.ts";
import { readOptional, type Source } from "./source.ts";

const VARIABLE = /(?<!\$)\$\{([A-Za-z_]\w*)\}/g;
/** Where a secret goes, `$NAME` and a bare `SOME_API_KEY` name a variable too. */
const BARE_VARIABLE = /^\$([A-Z_][A-Z\d_]*)$|^([A-Z][A-Z\d_]*_(?:API_KEY|TOKEN))$/;

const reference = (name: string): string => `\${${name}}`;

/** Keeps a value from being read as a variable. */
export const literal = (text: string): string => text.replace(/\$\{\w+\}/g, "$$$&");

/** A variable that OpenClaw's own files define gives way to its value. The environment's stay references. */
export function withVariables({ variables, env }: Source, text: string): string {
  return text.replace(VARIABLE, (whole, name: string) => {
    const own = variables.get(name);
    return own !== undefined && (env[name] || own) === own ? literal(own) : whole;
  });
}

export function unsetVariableIn({ env }: Source, text: string): string | undefined {
  return [...text.matchAll(VARIABLE)].find(([, name = ""]) => !env[name]?.trim())?.[1];
}

/** `given` is text or a reference, `{ source, provider, id }`. One that cannot be followed is listed as `what`. */
export async function secretOf(source: Source, what: string, given: unknown): Promise<string | undefined> {
  const text = isObject(given) ? await follow(source, what, given) : wordAt(given);
  if (text === undefined) return undefined;
  const [, dollar, bare] = BARE_VARIABLE.exec(text) ?? [];
  const name = dollar ?? bare;
  return withVariables(source, name ? reference(name) : text);
}

async function follow(source: Source, what: string, ref: JsonObject): Promise<string | undefined> {
  const id = wordAt(ref, "id") ?? "";
  if (ref.source === "env" && /^\w+$/.test(id)) return reference(id);
  const value = ref.source === "file" ? await fromFile(source, wordAt(ref, "provider") ?? "default", id) : undefined;
  if (value) return literal(value);
  const why =
    ref.source === "exec" ? "It comes from a command, and an import runs none" : "Its reference leads nowhere";
  source.omit(what, `${why}. Put the value in the config, or in a variable.`);
  return undefined;
}

async function fromFile(source: Source, provider: string, pointer: string): Promise<string | undefined> {
  const settings = objectAt(source.config, "secrets", "providers", provider);
  const path = wordAt(settings, "path");
  if (!path) return undefined;
  // The folder may be a copy, so its usual place stands for wherever it is now.
  const file = cleanPath(path.replace(/^~[\\/]\.openclaw[\\/]/, ""), source.folder);
  if (settings.mode === "singleValue") {
    return wordAt(await readOptional(source, file, () => savedText(readFileSync(file))));
  }
  const steps = pointer.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return wordAt(await readOptional(source, file, readConfigFile), ...steps.slice(1));
}
