// Reads one entry of a server's tool list, as servers really write them.
import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { fingerprint } from "../../core/hash.ts";
import { isObject, type JsonObject, nestsDeeperThan, parseJson } from "../../core/json.ts";
import { matchesWildcard } from "../../core/permissions.ts";
import { clipMiddle } from "../../core/text.ts";
import { LONGEST_TOOL_NAME } from "../define.ts";
import type { McpServerConfig } from "../types.ts";

/** Every request carries every tool, so one that is huge would fill the window of every run. */
const LONGEST_DESCRIPTION = 20_000;
const LONGEST_SCHEMA = 200_000;
const DEEPEST_SCHEMA = 100;

/** Throws when the tool cannot be used. */
export function readTool(
  name: string,
  { description, title, inputSchema, annotations, execution }: JsonObject,
): McpTool {
  if (isObject(execution) && execution.taskSupport === "required") {
    throw new Error("It runs only as an MCP task, and those are not supported.");
  }
  const words = [description, title].find((text) => typeof text === "string") ?? "";
  return {
    name,
    description: clipMiddle(words, LONGEST_DESCRIPTION).toWellFormed(),
    inputSchema: readSchema(typeof inputSchema === "string" ? parseJson(inputSchema) : inputSchema),
    ...(isObject(annotations) && annotations.readOnlyHint === false && { annotations: { readOnlyHint: false } }),
  };
}

function readSchema(schema: unknown): McpTool["inputSchema"] {
  if (!isObject(schema)) return { type: "object" };
  if (nestsDeeperThan(schema, DEEPEST_SCHEMA)) throw new Error(`Its schema nests more than ${DEEPEST_SCHEMA} deep.`);
  if (JSON.stringify(schema).length > LONGEST_SCHEMA) {
    throw new Error(`Its schema is longer than ${LONGEST_SCHEMA} characters.`);
  }
  const { type, properties, required, ...rest } = schema;
  if (![type ?? "object"].flat().includes("object")) {
    throw new Error(`Its arguments must be an object, but its schema has the type ${JSON.stringify(type)}.`);
  }
  return {
    type: "object",
    ...(isObject(properties) && { properties: properties as McpTool["inputSchema"]["properties"] }),
    ...(Array.isArray(required) && { required: required.filter((key) => typeof key === "string") }),
    ...rest,
  };
}

/**
 * `SERVER__TOOL`, with a hash where that would be illegal or ambiguous. It depends on nothing but the two names,
 * so a call that waits for approval means the same tool whichever servers are up when it resumes.
 */
export function mcpToolName(server: string, tool: string): string {
  const plain = `${server}__${tool}`;
  const legal = plain.replace(/[^\w-]/g, "_").replace(/^[\d-]/, "_$&");
  if (legal === plain && plain.length <= LONGEST_TOOL_NAME && !/__|_$/.test(server)) return plain;
  const hash = fingerprint(JSON.stringify([server, tool]));
  return `${legal.slice(0, LONGEST_TOOL_NAME - hash.length - 1)}_${hash}`;
}

export function isWanted({ include, exclude }: McpServerConfig, tool: string): boolean {
  const fits = (pattern: string): boolean => matchesWildcard(pattern.trim(), tool);
  return (include?.some(fits) ?? true) && !exclude?.some(fits);
}

export function isTrusted({ trust }: McpServerConfig, tool: string): boolean {
  return Array.isArray(trust) ? trust.includes(tool) : trust === true;
}
