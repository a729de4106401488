import type { Settings } from "../config/types.ts";
import { type Clock, race } from "../core/clock.ts";
import { createToolbox, type Toolbox } from "../loop/tools/toolbox.ts";
import type { McpTools } from "../tools/mcp/index.ts";
import type { Tool } from "../tools/types.ts";
import type { LiveOptions } from "./types.ts";

/** A server that did not start is left alone for this many times as long as the try took, so runs seldom wait for it. */
const RETRY_SPACING = 10;

/** The tools that a runner offers every run: its own, and those of its MCP servers, which start with the first run. */
export class SharedTools {
  #toolbox: Toolbox;
  #unstarted: Settings["mcpServers"];
  #starting: Promise<void> | undefined;
  #nextTryAt = 0;
  readonly #connections: McpTools[] = [];

  constructor(
    tools: readonly Tool[],
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.#toolbox = createToolbox(tools);
    this.#unstarted = settings.mcpServers;
  }

  async toolboxFor(
    { tools, externalTools }: LiveOptions,
    inherit: boolean,
    signal: AbortSignal,
    onNotice: (message: string) => void,
  ): Promise<Toolbox> {
    if (!inherit) return createToolbox([], tools, externalTools);
    const names = Object.keys(this.#unstarted);
    if (names.length > 0 && this.clock.now() < this.#nextTryAt) {
      onNotice(`These MCP servers are down, so their tools are missing: ${names.join(", ")}.`);
    } else if (names.length > 0) {
      this.#starting ??= this.#start(onNotice).finally(() => {
        this.#starting = undefined;
      });
      await race(this.#starting, this.clock, Infinity, signal);
    }
    return tools || externalTools
      ? createToolbox([...this.#toolbox.tools.values()], tools, externalTools)
      : this.#toolbox;
  }

  async close(): Promise<void> {
    await this.#starting?.catch(() => {});
    await Promise.all(this.#connections.map((connection) => connection.close()));
  }

  async #start(onNotice: (message: string) => void): Promise<void> {
    const { connectMcpServers } = await import("../tools/mcp/index.ts");
    const startedAt = this.clock.now();
    const connection = await connectMcpServers(this.#unstarted, {
      secrets: this.settings.secrets,
      env: this.env,
      onNotice,
    });
    this.#connections.push(connection);
    this.#toolbox = createToolbox(connection.tools, [...this.#toolbox.tools.values()]);
    this.#unstarted = Object.fromEntries(
      Object.entries(this.#unstarted).filter(([name]) => connection.failed.includes(name)),
    );
    this.#nextTryAt = this.clock.now() + (this.clock.now() - startedAt) * RETRY_SPACING;
  }
}
