import type { Settings } from "../../config/types.ts";
import type { Clock } from "../../core/clock.ts";
import { onDemand } from "../../core/on-demand.ts";
import { defaultStateDir } from "../../store/file/index.ts";
import type { McpServers } from "../../tools/mcp/index.ts";
import type { Waits } from "../../tools/mcp/questions.ts";
import type { DurableMethods, ToolContext } from "../../tools/types.ts";

const loadModules = onDemand(() =>
  Promise.all([import("../../tools/mcp/index.ts"), import("../../store/file/private-file.ts")]),
);

/** Loads the MCP client, which is slow to load. No server starts yet. */
export async function openMcpServers(
  { mcpServers, secrets }: Pick<Settings, "mcpServers" | "secrets">,
  clock: Clock,
  env: NodeJS.ProcessEnv,
  stateDir = defaultStateDir(env),
): Promise<McpServers> {
  const [{ McpServers }, { signInFiles }] = await loadModules();
  return new McpServers(mcpServers, { secrets, env, clock, signInFile: signInFiles(stateDir), waitsOf });
}

/** A server's question is a wait for a signal, whose `details` are the question. */
function waitsOf(context: ToolContext): Waits {
  const { step, waitFor, callId, host } = context as ToolContext & DurableMethods;
  return {
    step,
    ask: (name, question) =>
      waitFor(`question:${callId}:${name}`, { details: JSON.parse(host.secrets.redact(JSON.stringify(question))) }),
  };
}
