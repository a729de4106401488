// An OpenClaw folder: where it is, its config with the includes merged in, its variables and its agents.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import { readConfigFile } from "../../config/file.ts";
import { savedText } from "../../config/pasted.ts";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import { isObject, type JsonObject, nestsDeeperThan } from "../../core/json.ts";
import { isWithin } from "../destination.ts";
import { listAt, objectAt, valueAt, wordAt } from "../fields.ts";
import type { Importing } from "../types.ts";

export interface Source extends Importing {
  folder: string;
  config: JsonObject;
  /** The variables that OpenClaw adds to its own environment. Keelson will not find them in its. */
  variables: Map<string, string>;
  /** The default agent's entry in `agents.list`, if it has one. */
  agent: unknown;
  /** The folders under `agents`, the default agent's first. */
  agentIds: string[];
}

const CONFIG_NAMES = ["openclaw.json", "clawdbot.json"];
const DEEPEST_INCLUDE = 10;
const DEEPEST_VALUE = 64;

const configIn = (folder: string): string | undefined =>
  CONFIG_NAMES.map((name) => join(folder, name)).find((file) => existsSync(file));

/** `given` is the folder, the home folder that holds it, or its config file. */
export function locate(given: string): { folder: string; configFile?: string } {
  if (existsSync(given) && statSync(given).isFile()) return { folder: dirname(given), configFile: given };
  const candidates = [join(given, ".openclaw"), given];
  const folder = candidates.findLast(configIn) ?? candidates.find((each) => existsSync(join(each, "agents")));
  if (folder) return { folder, configFile: configIn(folder) };
  const problem = existsSync(given) ? "holds neither openclaw.json nor an agents folder" : "does not exist";
  throw new KeelsonError("usage", `${given} ${problem}. Name OpenClaw's own folder, which is usually ~/.openclaw.`);
}

export async function openSource(importing: Importing, folder: string, configFile?: string): Promise<Source> {
  const config = configFile ? await readWithIncludes(importing, folder, [configFile]) : {};
  if (!isObject(config)) throw new KeelsonError("config", `${configFile} must hold one object, in { }.`);
  const agents = listAt(config, "agents", "list");
  const agent = agents.find((each) => valueAt(each, "default") === true) ?? agents[0];
  const defaultId = wordAt(agent, "id")?.toLowerCase() ?? "main";
  const source: Source = { ...importing, folder, config, variables: new Map(), agent, agentIds: [] };

  const agentIds = await namesIn(source, join(folder, "agents"));
  source.agentIds = agentIds.sort((a, b) => Number(b === defaultId) - Number(a === defaultId));
  const dotEnv = await readOptional(source, join(folder, ".env"), readDotEnv);
  for (const [name, value] of Object.entries({
    ...objectAt(config, "env"),
    ...objectAt(config, "env", "vars"),
    ...dotEnv,
  })) {
    if (typeof value === "string" && value.trim()) source.variables.set(name, value.trim());
  }
  return source;
}

/** Node 20's parser loses the variable after a line that is indented or holds only spaces. */
function readDotEnv(file: string): object {
  const lines = savedText(readFileSync(file)).split("\n");
  return parseEnv(lines.flatMap((line) => line.trim() || []).join("\n"));
}

/** A file that is not there is no loss. One that cannot be read is listed, and the import goes on. */
export async function readOptional<Value>(
  source: Source,
  path: string,
  read: (path: string) => Value | Promise<Value>,
): Promise<Value | undefined> {
  try {
    return existsSync(path) ? await read(path) : undefined;
  } catch (error) {
    const why = error instanceof KeelsonError ? error.message : `It cannot be read: ${messageOf(error)}.`;
    source.omit(relative(source.folder, path), why);
    return undefined;
  }
}

/** Sorted, and without the hidden files that file managers leave. */
export async function namesIn(source: Source, folder: string): Promise<string[]> {
  const names = await readOptional(source, folder, (path) => (statSync(path).isDirectory() ? readdirSync(path) : []));
  return (names ?? []).filter((name) => !name.startsWith(".")).sort();
}

/** `trail` is the file to read, then the files that led to it. */
async function readWithIncludes(importing: Importing, folder: string, trail: [string, ...string[]]): Promise<unknown> {
  const [file] = trail;

  async function include(name: unknown): Promise<unknown> {
    const path = resolve(dirname(file), String(name));
    if (trail.includes(path) || trail.length > DEEPEST_INCLUDE) {
      throw new KeelsonError("config", `${file}: its $include goes in a circle, or too deep. Remove one.`);
    }
    if (isWithin(folder, path)) return readWithIncludes(importing, folder, [path, ...trail]);
    importing.omit(`$include ${path}`, "It lies outside OpenClaw's folder. Copy its content into openclaw.json.");
    return {};
  }

  async function expand(value: unknown): Promise<unknown> {
    if (Array.isArray(value)) return Promise.all(value.map(expand));
    if (!isObject(value)) return value;
    const { $include, ...own } = value;
    const fields = await Promise.all(Object.entries(own).map(async ([key, inner]) => [key, await expand(inner)]));
    const included = await Promise.all([$include ?? []].flat().map(include));
    return [...included, ...(fields.length > 0 ? [Object.fromEntries(fields)] : [])].reduce(merge, {});
  }

  const written = await readConfigFile(file);
  if (nestsDeeperThan(written, DEEPEST_VALUE)) {
    throw new KeelsonError("config", `${file} nests more than ${DEEPEST_VALUE} deep. Check that it is the right file.`);
  }
  return expand(written);
}

function merge(base: unknown, over: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(over)) return [...base, ...over];
  if (!isObject(base) || !isObject(over)) return over;
  const merged = Object.entries(over).map(([key, value]) => [key, merge(valueAt(base, key), value)]);
  return { ...base, ...Object.fromEntries(merged) };
}
