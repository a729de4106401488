// Named agents. A stored run holds only the name, so any process that defines the agent can go on with it.
import { checkRunRequest } from "../config/run-shape.ts";
import { KeelsonError, messageOf } from "../core/errors.ts";
import { canonicalJson, isObject } from "../core/json.ts";
import { suggest } from "../core/nearest.ts";
import type { RunRequest, StoredRequest } from "../core/run.ts";
import { mergeRequest } from "../loop/state/fold.ts";
import { createToolbox, type Toolbox } from "../loop/tools/toolbox.ts";
import type { Stop } from "../scheduler/rules/jobs.ts";
import { compileSchema } from "../tools/schema.ts";
import type { Schema, Tool } from "../tools/types.ts";
import type { Agent, AgentDefinition, ContextOfTools } from "./agent-types.ts";

/** Checks an agent. Its runs' `context` is typed by its tools, and their `output` by its `outputSchema`. */
export function defineAgent<const Tools extends readonly Tool[] = [], Output = unknown>(
  definition: AgentDefinition<Output> & { tools?: Tools },
): Agent<ContextOfTools<Tools>, Output> {
  checkAgent(definition);
  return definition;
}

interface KnownAgent extends Pick<AgentDefinition, "tools" | "externalTools" | "mcp"> {
  request: RunRequest;
  toolbox: Toolbox;
  outputSchemaFor(request: StoredRequest): Schema | undefined;
}

function checkAgent(definition: AgentDefinition): KnownAgent {
  if (!isObject(definition as unknown))
    throw new KeelsonError("usage", "An agent is an object, such as { system, tools }.");
  const { tools, externalTools, outputSchema, mcp, ...options } = definition;
  if (mcp !== undefined && !(Array.isArray(mcp) && mcp.every((name) => typeof name === "string"))) {
    throw new KeelsonError("usage", "`mcp` must be a list of the names of MCP servers.");
  }
  const request = checkRunRequest(options);
  if (outputSchema) request.outputSchema = compileSchema(outputSchema).json;
  const toolbox = createToolbox([], tools, externalTools);
  // A run keeps the schema that it began with, or that it was given in place of the agent's.
  const outputSchemaFor = (stored: StoredRequest): Schema | undefined =>
    canonicalJson(stored.outputSchema) === canonicalJson(request.outputSchema) ? outputSchema : undefined;
  return { tools, externalTools, mcp, request, toolbox, outputSchemaFor };
}

export class Agents {
  readonly #known = new Map<string, KnownAgent>();

  constructor(readonly definitions: Readonly<Record<string, AgentDefinition>> = {}) {
    if (!isObject(definitions)) throw new KeelsonError("usage", "`agents` must map each name to an agent.");
    for (const [name, definition] of Object.entries(definitions)) {
      try {
        this.#known.set(name, checkAgent(definition));
      } catch (error) {
        throw new KeelsonError("usage", `Agent "${name}": ${messageOf(error)}`, { cause: error });
      }
    }
  }

  find(name: string): KnownAgent | undefined {
    return this.#known.get(name);
  }

  require(name: string): KnownAgent {
    const agent = this.#known.get(name);
    if (!agent) throw new KeelsonError("usage", this.#unknown(name));
    return agent;
  }

  /** Lays a run's own options over its agent's. */
  requestOf(request: StoredRequest): StoredRequest {
    const agent = request.agent === undefined ? undefined : this.#known.get(request.agent);
    return agent ? mergeRequest(agent.request, request) : request;
  }

  /** How a stored run ends when this process does not know its agent. */
  stopFor({ agent }: StoredRequest): Stop | undefined {
    if (agent === undefined || this.#known.has(agent)) return undefined;
    return { status: "blocked", reason: "unknown_agent", message: `${this.#unknown(agent)} Then resume the run.` };
  }

  #unknown(name: string): string {
    const hint = this.#known.size > 0 ? ` ${suggest(name, [...this.#known.keys()])}` : "";
    return `This runner has no agent ${JSON.stringify(name)}.${hint} Give it to \`createRunner\` in \`agents\`.`;
  }
}
