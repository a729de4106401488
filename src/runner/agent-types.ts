import type { RunRequest } from "../core/run.ts";
import type { ExternalTool, Schema, Tool } from "../tools/types.ts";

/** Takes any stored option of a run. Its runs get these tools and no others. */
export interface AgentDefinition<Output = unknown> extends Omit<RunRequest, "outputSchema" | "inheritTools"> {
  tools?: readonly Tool[];
  externalTools?: readonly ExternalTool[];
  /** The config's MCP servers that it may use, by name. */
  mcp?: readonly string[];
  outputSchema?: Schema<Output>;
}

export interface Agent<Context = unknown, Output = unknown> extends AgentDefinition<Output> {
  /** Never set: it only carries the types. */
  readonly "~types"?: { context: Context; output: Output };
}

export type AgentMap = Record<string, Agent>;

/** What all of the tools need. */
export type ContextOfTools<Tools extends readonly Tool[]> = {
  [Index in keyof Tools]: Tools[Index] extends Tool<infer Context> ? (context: Context) => void : never;
}[number] extends (context: infer All) => void
  ? All
  : unknown;

type TypesOf<Of extends Agent> = "~types" extends keyof Of
  ? NonNullable<Of["~types"]>
  : { context: unknown; output: unknown };

export type OutputOf<Of extends Agent> = TypesOf<Of>["output"];

/** Names an agent, with the `context` that its tools need. */
export type ForAgent<Agents extends AgentMap, Name extends keyof Agents> = { agent: Name } & (unknown extends TypesOf<
  Agents[Name]
>["context"]
  ? { context?: unknown }
  : { context: TypesOf<Agents[Name]>["context"] });
