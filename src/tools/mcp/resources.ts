// A server's resources, offered to the model as two tools.
import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { toolOutput } from "../output.ts";
import type { ToolDefinition } from "../types.ts";
import { isTrusted } from "./listed.ts";
import { resourceContent } from "./output.ts";
import { type McpServer, NO_TIMEOUT_MS } from "./server.ts";

/** Many servers declare resources and have none. */
export async function hasResources(client: Client, options: RequestOptions): Promise<boolean> {
  if (!client.getServerCapabilities()?.resources) return false;
  return (await listPage(client, undefined, options).catch(() => [])).length > 0;
}

/** A line for each resource of the page. The first page also has the templates. */
async function listPage(client: Client, cursor: string | undefined, options: RequestOptions): Promise<string[]> {
  const [page, templates] = await Promise.allSettled([
    client.request({ method: "resources/list", params: { cursor } }, options),
    cursor ? undefined : client.listResourceTemplates(undefined, { ...options, cacheMode: "bypass" }),
  ]);
  // A server may have only one of the two lists.
  const patterns = (templates.status === "fulfilled" && templates.value?.resourceTemplates) || [];
  if (page.status === "rejected" && patterns.length === 0) throw page.reason;
  const { resources = [], nextCursor = "" } = page.status === "fulfilled" ? page.value : {};
  return [
    ...resources.map(({ uri, name, mimeType, description }) => JSON.stringify({ uri, name, mimeType, description })),
    ...patterns.map(({ uriTemplate, name, description }) => JSON.stringify({ uriTemplate, name, description })),
    ...(nextCursor ? [`For more, call again with the cursor ${JSON.stringify(nextCursor)}.`] : []),
  ];
}

/** Named as if they were the server's own. */
export function resourceTools(server: McpServer): ToolDefinition[] {
  const timeout = NO_TIMEOUT_MS;
  return [
    {
      name: "list_resources",
      description: `Lists the documents and data of "${server.name}" that can be read by URI.`,
      parameters: { type: "object", properties: { cursor: { type: "string", description: "For a further page." } } },
      replaySafe: true,
      async execute({ cursor }, { signal }) {
        const lines = await server.call(signal, (client) =>
          listPage(client, cursor ? String(cursor) : undefined, { signal, timeout }),
        );
        return lines.join("\n");
      },
    },
    {
      name: "read_resource",
      description: `Reads a resource of "${server.name}". Give a listed or linked URI, or fill in a URI template.`,
      parameters: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
      needsApproval: !isTrusted(server.config, "read_resource"),
      replaySafe: true,
      async execute({ uri }, { signal }) {
        const { contents } = await server.call(signal, (client) =>
          client.readResource({ uri: String(uri) }, { signal, timeout, cacheMode: "bypass" }),
        );
        return toolOutput({ content: contents.flatMap(resourceContent) });
      },
    },
  ];
}
