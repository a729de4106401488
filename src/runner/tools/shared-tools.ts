import type { Settings } from "../../config/types.ts";
import { type Clock, race } from "../../core/clock.ts";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import { suggest } from "../../core/nearest.ts";
import { createToolbox, type Toolbox } from "../../loop/tools/toolbox.ts";
import type { McpOffer, McpServers } from "../../tools/mcp/index.ts";
import type { Tool } from "../../tools/types.ts";
import type { LiveOptions } from "../types.ts";
import { openMcpServers } from "./mcp.ts";

/** The tools that a runner offers its runs: its own, and those of its MCP servers. */
export class SharedTools {
  /** Without those of the MCP servers. */
  readonly own: Toolbox;
  #servers: Promise<McpServers> | undefined;

  constructor(
    tools: readonly Tool[],
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly env: NodeJS.ProcessEnv,
    private readonly stateDir?: string,
  ) {
    this.own = createToolbox(tools);
  }

  /** `mcp` names the servers that the run gets. Without it, a run that inherits gets all, and any other none. */
  async toolboxFor(
    live: LiveOptions,
    inherit: boolean,
    signal: AbortSignal,
    onNotice: (message: string) => void,
    mcp: readonly string[] = inherit ? Object.keys(this.settings.mcpServers) : [],
  ): Promise<Toolbox> {
    const { tools, externalTools } = live;
    const base = inherit ? this.own : createToolbox([]);
    const own = describedFor(
      tools || externalTools ? createToolbox([...base.tools.values()], tools, externalTools) : base,
      live,
    );
    if (mcp.length === 0 || signal.aborted) return own;
    const offered = await race(this.#offer(mcp, onNotice), this.clock, Infinity, signal);
    const joinedWith = (offer: McpOffer): Toolbox => ({
      ...createToolbox(offer.tools, [...own.tools.values()], externalTools),
      instructions: offer.instructions,
      renew: () => offer.renew()?.then(joinedWith),
    });
    return typeof offered === "object" ? joinedWith(offered.value) : own;
  }

  async close(): Promise<void> {
    await (await this.#servers)?.close();
  }

  async #offer(names: readonly string[], onNotice: (message: string) => void): Promise<McpOffer> {
    const known = Object.keys(this.settings.mcpServers);
    const unknown = names.find((name) => !known.includes(name));
    if (unknown !== undefined) {
      const cure = known.length > 0 ? suggest(unknown, known) : "Add it to mcpServers.";
      throw new KeelsonError("config", `The config has no MCP server "${unknown}". ${cure}`);
    }
    this.#servers ??= openMcpServers(this.settings, this.clock, this.env, this.stateDir);
    return (await this.#servers).offer(names, onNotice);
  }
}

/** Fills in the descriptions that depend on the run. */
function describedFor(toolbox: Toolbox, { context, externalTools }: LiveOptions): Toolbox {
  const tools = [...toolbox.tools.values()];
  const described = tools.flatMap((tool): Tool[] => {
    try {
      // Not a copy, which would lose the methods of a tool that is an instance of a class.
      return tool.descriptionFor ? [Object.create(tool, { description: { value: tool.descriptionFor(context) } })] : [];
    } catch (error) {
      const cure = "Does the run have the `context` that it reads?";
      throw new KeelsonError("usage", `Tool "${tool.name}" could not describe itself: ${messageOf(error)}. ${cure}`);
    }
  });
  return described.length > 0 ? createToolbox(tools, described, externalTools) : toolbox;
}
