import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/client";
import { messageOf } from "../../core/errors.ts";
import { fingerprint } from "../../core/hash.ts";
import { type Content, textContent } from "../../core/messages.ts";
import type { Secrets } from "../../core/secrets.ts";
import { clipMiddle } from "../../core/text.ts";
import { defineTool, LONGEST_TOOL_NAME } from "../define.ts";
import { toolOutput } from "../output.ts";
import type { McpServerConfig, Tool, ToolOutput } from "../types.ts";
import { McpServer } from "./server.ts";

export interface McpOptions {
  secrets: Secrets;
  /** What a stdio server inherits, once the secrets are taken out. */
  env: NodeJS.ProcessEnv;
  onNotice(message: string): void;
}

export interface McpTools {
  tools: Tool[];
  /** The names of the servers that did not start. */
  failed: string[];
  close(): Promise<void>;
}

const LONGEST_NOTICE = 1000;

/** Starts the servers side by side. One that fails gives a notice, and the others go on. */
export async function connectMcpServers(
  configs: Record<string, McpServerConfig>,
  { secrets, env, onNotice }: McpOptions,
): Promise<McpTools> {
  const enabled = Object.entries(configs).filter(([, config]) => !config.disabled);
  const servers = enabled.map(([name, config]) => new McpServer(name, config, secrets.cleanEnv(env)));
  const notice = (message: string): void => onNotice(clipMiddle(secrets.redact(message), LONGEST_NOTICE));
  const tools = await Promise.all(servers.map((server) => toolsOf(server, notice)));
  return {
    tools: tools.flatMap((own) => own ?? []),
    failed: servers.filter((_, index) => !tools[index]).map(({ name }) => name),
    async close() {
      await Promise.all(servers.map((server) => server.close()));
    },
  };
}

async function toolsOf(server: McpServer, notice: (message: string) => void): Promise<Tool[] | undefined> {
  let listed: McpTool[];
  try {
    listed = await server.listTools();
  } catch (error) {
    await server.close();
    const cure = `Check mcpServers.${server.name} in the config.`;
    notice(`The MCP server "${server.name}" did not start, so its tools are missing. ${cure} ${messageOf(error)}`);
    return undefined;
  }
  return [...new Map(listed.map((tool) => [tool.name, tool])).values()].flatMap((tool) => {
    try {
      return adapt(server, tool);
    } catch (error) {
      notice(`A tool of the MCP server "${server.name}" is left out. ${messageOf(error)}`);
      return [];
    }
  });
}

function adapt(server: McpServer, tool: McpTool): Tool {
  const { trust, timeoutMs } = server.config;
  return defineTool({
    name: mcpToolName(server.name, tool.name),
    description: tool.description ?? tool.title,
    parameters: tool.inputSchema,
    needsApproval: !(Array.isArray(trust) ? trust.includes(tool.name) : trust === true),
    // A server's word about its own tool is taken only where it makes us more careful.
    serial: tool.annotations?.readOnlyHint === false,
    timeoutMs,
    execute: async (args, { signal }) => outputOf(await server.call(tool.name, args, signal)),
  });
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

function outputOf({ content = [], structuredContent, isError }: CallToolResult): ToolOutput {
  const parts = content.flatMap(partOf);
  const isOnlyStructured = structuredContent !== undefined && parts.length === 0;
  return toolOutput({ content: parts, text: isOnlyStructured ? JSON.stringify(structuredContent) : "", isError });
}

function partOf(block: CallToolResult["content"][number]): Content {
  switch (block.type) {
    case "text":
      return textContent(block.text);
    case "image":
      return [{ type: "image", mimeType: block.mimeType, data: block.data }];
    case "resource_link":
      return textContent(`[Resource ${block.name}: ${block.uri}]`);
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return textContent(`[Resource ${resource.uri}]\n${resource.text}`);
      const { mimeType = "binary", blob: data, uri } = resource;
      if (mimeType.startsWith("image/")) return [{ type: "image", mimeType, data }];
      return textContent(`[Resource ${uri} is left out: it is ${mimeType}.]`);
    }
    default:
      return textContent(`[Content of the type ${block.type} is left out.]`);
  }
}
