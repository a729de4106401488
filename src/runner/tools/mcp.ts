import type { Settings } from "../../config/types.ts";
import type { Clock } from "../../core/clock.ts";
import { onDemand } from "../../core/on-demand.ts";
import type { McpServers } from "../../tools/mcp/index.ts";

const loadModules = onDemand(() =>
  Promise.all([import("../../tools/mcp/index.ts"), import("../../store/file/private-file.ts")]),
);

/** Loads the MCP client, which is slow to load. No server starts yet. */
export async function openMcpServers(
  { mcpServers, secrets }: Pick<Settings, "mcpServers" | "secrets">,
  clock: Clock,
  env: NodeJS.ProcessEnv,
): Promise<McpServers> {
  const [{ McpServers }, { signInFiles }] = await loadModules();
  return new McpServers(mcpServers, { secrets, env, clock, signInFile: signInFiles(env) });
}
