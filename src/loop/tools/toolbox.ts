import { dataTokens } from "../../context/tokens.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import type { ToolSpec } from "../../providers/types.ts";
import { isBuiltin } from "../../tools/builtins/index.ts";
import { describeTool } from "../../tools/define.ts";
import type { ExternalTool, Tool } from "../../tools/types.ts";

/** The tools of a run. */
export interface Toolbox {
  tools: ReadonlyMap<string, Tool>;
  /** The tools that the caller runs, each with what its calls are checked against, if they are. */
  external: ReadonlyMap<string, Tool | undefined>;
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
  external: readonly (ExternalTool & { unchecked?: boolean })[] = [],
): Toolbox {
  const tools = new Map([...byName(shared), ...byName(own)]);
  const externals = [...byName(external).values()].map(describeExternal);
  for (const { spec } of externals) tools.delete(spec.name);
  const specs = [...[...tools.values()].map((tool) => describeTool(tool).spec), ...externals.map(({ spec }) => spec)];
  return {
    tools,
    external: new Map(externals.map(({ spec, tool }) => [spec.name, tool])),
    specs,
    capabilities: [...tools.values()].map(({ name, serial = false }) => ({ name, serialOnly: serial })),
    tokens: specs.length > 0 ? dataTokens(JSON.stringify(specs)) : 0,
  };
}

/** A definition in plain JSON goes to the model as it is, even one that `defineTool` would refuse. */
export function describeExternal(given: ExternalTool & { unchecked?: boolean }): { spec: ToolSpec; tool?: Tool } {
  const { needsApproval, unchecked, ...spec } = given;
  if (unchecked) return { spec: spec as ToolSpec };
  const tool: Tool = { ...spec, needsApproval, execute() {} };
  const isJson = isObject(spec.parameters) && !("~standard" in spec.parameters);
  try {
    const described = describeTool(tool);
    return { spec: isJson ? ({ description: "", ...spec } as ToolSpec) : described.spec, tool };
  } catch (error) {
    if (isJson && !needsApproval) return { spec: spec as ToolSpec };
    throw error;
  }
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
