import { dataTokens } from "../../context/tokens.ts";
import { KeelsonError } from "../../core/errors.ts";
import type { ToolSpec } from "../../providers/types.ts";
import { isBuiltin } from "../../tools/builtins/index.ts";
import { describeTool } from "../../tools/define.ts";
import type { Tool } from "../../tools/types.ts";

/** The tools of a run. */
export interface Toolbox {
  tools: ReadonlyMap<string, Tool>;
  /** The names of the tools that the caller runs. */
  external: ReadonlySet<string>;
  specs: readonly ToolSpec[];
  /** For the policy's scheduler. */
  capabilities: { name: string; serialOnly: boolean }[];
  tokens: number;
  /** What MCP servers say about their tools, for the system prompt. */
  instructions?: string;
  /** The toolbox that replaces this one, when a server's tools have changed. */
  renew?(): Promise<Toolbox> | undefined;
}

/** `own` tools replace `shared` ones of the same name. */
export function createToolbox(
  shared: readonly Tool[],
  own: readonly Tool[] = [],
  external: readonly ToolSpec[] = [],
): Toolbox {
  const tools = new Map([...byName(shared), ...byName(own)]);
  const externalNames = new Set(byName(external).keys());
  for (const name of externalNames) tools.delete(name);
  const specs = [...[...tools.values()].map((tool) => describeTool(tool).spec), ...external];
  return {
    tools,
    external: externalNames,
    specs,
    capabilities: [...tools.values()].map(({ name, serial = false }) => ({ name, serialOnly: serial })),
    tokens: specs.length > 0 ? dataTokens(JSON.stringify(specs)) : 0,
  };
}

function byName<Named extends { name: string }>(list: readonly Named[]): Map<string, Named> {
  if (!Array.isArray(list)) {
    throw new KeelsonError("usage", "`tools` must be an array of tools made with `defineTool`.");
  }
  const named = new Map<string, Named>();
  for (const item of list) {
    const other = named.get(item?.name);
    // A program's own tool replaces a built-in, wherever each stands in the list.
    if (other && isBuiltin(item) && !isBuiltin(other)) continue;
    if (other && isBuiltin(item) === isBuiltin(other)) {
      throw new KeelsonError("usage", `Two tools are named "${item.name}". Rename one of them.`);
    }
    named.set(item?.name, item);
  }
  return named;
}
