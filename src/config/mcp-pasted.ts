// An entry of `mcpServers` as other clients write it, put into our words.
import { isObject, type JsonObject } from "../core/json.ts";
import { Mistake, type Path } from "./mistake.ts";
import { mapValues } from "./shape.ts";

/** Cline counts `timeout` in seconds, and offers up to an hour. Gemini CLI and opencode count milliseconds. */
const MOST_SECONDS = 3600;

type Translation = [key: string, convert?: (value: unknown) => unknown];

const ifNumber = (convert: (value: number) => number) => (value: unknown) =>
  typeof value === "number" ? Math.ceil(convert(value)) : value;
const fromSeconds = ifNumber((seconds) => seconds * 1000);

const KEYS: Record<string, Translation> = {
  // Cline, Roo Code and Windsurf
  autoApprove: ["trust"],
  alwaysAllow: ["trust"],
  disabledTools: ["exclude"],
  serverUrl: ["url"],
  transport: ["type"],
  transportType: ["type"],
  timeout: ["timeoutMs", ifNumber((time) => (time <= MOST_SECONDS ? time * 1000 : time))],
  // Gemini CLI and Copilot
  httpUrl: ["url"],
  includeTools: ["include"],
  excludeTools: ["exclude"],
  tools: ["include"],
  // opencode and Codex
  environment: ["env"],
  enabled: ["disabled", (value) => (typeof value === "boolean" ? !value : [value])],
  enabled_tools: ["include"],
  disabled_tools: ["exclude"],
  http_headers: ["headers"],
  tool_timeout_sec: ["timeoutMs", fromSeconds],
  startup_timeout_sec: ["startTimeoutMs", fromSeconds],
};

/** They only label the entry in another client's window. */
const LABELS = ["name", "description", "gallery", "version", "source"];

const TYPES: Record<string, string> = {
  local: "stdio",
  remote: "http",
  streamablehttp: "http",
  streamable_http: "http",
};

export function fromOtherClients(written: JsonObject, path: Path): JsonObject {
  const entry = new Map<string, unknown>();
  const writtenAs = new Map<string, string>();
  for (const [theirs, value] of Object.entries(written)) {
    const [key, convert] = (Object.hasOwn(KEYS, theirs) && KEYS[theirs]) || [theirs];
    // An empty list of our own can mean something: `include: []` offers no tool.
    const isLeftOver =
      isEmpty(value) && (key !== theirs || ["args", "env", "headers"].includes(key)) && key !== "include";
    if (value === null || value === undefined || isLeftOver || LABELS.includes(theirs)) continue;
    if (entry.has(key)) throw new Mistake([...path, theirs], `means the same as "${writtenAs.get(key)}". Keep one.`);
    entry.set(key, convert ? convert(value) : value);
    writtenAs.set(key, theirs);
  }
  const server = Object.fromEntries(entry);
  const type = String(server.type).toLowerCase();
  if (Object.hasOwn(TYPES, type)) server.type = TYPES[type];
  if (Array.isArray(server.command) && !server.args) {
    Object.assign(server, { command: server.command[0], args: server.command.slice(1) });
  }
  if (Array.isArray(server.args)) server.args = server.args.map(asText);
  if (isObject(server.env)) server.env = mapValues(server.env, asText);
  return server;
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && Object.keys(value ?? {}).length === 0;
}

function asText(value: unknown): unknown {
  return typeof value === "number" || typeof value === "boolean" ? String(value) : value;
}
