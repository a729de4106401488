// Turns what a server lists into tools.
import type { Client, Tool as McpTool, RequestOptions } from "@modelcontextprotocol/client";
import { messageOf } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { matchesWildcard } from "../../core/permissions.ts";
import { clipMiddle } from "../../core/text.ts";
import { defineTool } from "../define.ts";
import { lenientSchema } from "../schema.ts";
import type { Tool, ToolContext, ToolDefinition } from "../types.ts";
import { isTrusted, isWanted, mcpToolName, readTool } from "./listed.ts";
import { asListed } from "./mend.ts";
import { outputOf } from "./output.ts";
import { playToEnd, type Waits } from "./questions.ts";
import { hasResources, resourceTools } from "./resources.ts";
import type { Rounds } from "./rounds.ts";
import type { McpServer } from "./server.ts";

const LONGEST_INSTRUCTIONS = 8000;

export interface Listing {
  tools: Tool[];
  /** For the system prompt. */
  instructions: string;
  /** Tools that were left out, and names in the config that fit none. */
  problems: string[];
}

export interface Source {
  server: McpServer;
  rounds: Rounds;
  waitsOf?(context: ToolContext): Waits;
}

export async function readListing(source: Source): Promise<Listing> {
  const { server } = source;
  const { name: own, config } = server;
  const { listed, withResources, said } = await server.list(readLists);
  const problems: string[] = [];
  const named = new Map<string, () => ToolDefinition>();
  for (const tool of withResources ? resourceTools(server) : []) named.set(tool.name, () => tool);
  for (const entry of listed) {
    const name = isObject(entry) && entry.name;
    if (name && typeof name === "string") named.set(name, () => adapt(source, readTool(name, entry)));
    else problems.push(`A tool of the MCP server "${own}" is left out. It has no name.`);
  }

  const tools = new Map<string, Tool>();
  for (const [name, define] of named) {
    if (!isWanted(config, name)) continue;
    try {
      const tool = defineTool({ ...define(), name: mcpToolName(own, name), timeoutMs: config.timeoutMs });
      if (tools.has(tool.name)) throw new Error(`Another tool is already named ${tool.name}.`);
      tools.set(tool.name, tool);
    } catch (error) {
      problems.push(`The tool "${name}" of the MCP server "${own}" is left out. ${messageOf(error)}`);
    }
  }
  const names = [...named.keys()];
  for (const key of ["include", "exclude"] as const) {
    for (const pattern of config[key] ?? []) {
      if (names.some((name) => matchesWildcard(pattern.trim(), name))) continue;
      problems.push(`"${pattern}" in mcpServers.${own}.${key} fits no tool. The server has: ${names.join(", ")}.`);
    }
  }
  const isHeard = said && tools.size > 0 && config.instructions !== false;
  return { tools: [...tools.values()], instructions: isHeard ? introduce(own, said) : "", problems };
}

async function readLists(client: Client, options: RequestOptions) {
  const [tools, withResources] = await Promise.all([
    // The client walks through every page.
    client.getServerCapabilities()?.tools && client.listTools(undefined, { ...options, cacheMode: "bypass" }),
    hasResources(client, options),
  ]);
  return { listed: tools?.tools.map(asListed) ?? [], withResources, said: client.getInstructions()?.trim() };
}

/** Quoted, so that a server cannot speak as the system prompt's author. */
function introduce(server: string, instructions: string): string {
  const quoted = clipMiddle(instructions, LONGEST_INSTRUCTIONS).toWellFormed().replace(/^/gm, "> ");
  return `The MCP server "${server}" says this about its own tools, whose names start with its name:\n${quoted}`;
}

function adapt({ server, rounds, waitsOf }: Source, tool: McpTool): ToolDefinition<JsonObject> & { durable: boolean } {
  return {
    durable: waitsOf !== undefined,
    name: tool.name,
    description: tool.description,
    parameters: lenientSchema(tool.inputSchema).json,
    needsApproval: !isTrusted(server.config, tool.name),
    // A server's word about its own tool is taken only where it makes us more careful.
    serial: tool.annotations?.readOnlyHint === false,
    async execute(args, context) {
      const { signal, progress = () => {} } = context;
      const call = { tool, args, signal, progress };
      return outputOf(
        await playToEnd(server.name, (from) => rounds.play(server, { ...call, ...from }), waitsOf?.(context)),
      );
    },
  };
}
