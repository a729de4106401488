import { KeelsonError, messageOf } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { compileSchema } from "./schema.ts";
import type { CompiledSchema, DurableToolDefinition, Tool, ToolDefinition } from "./types.ts";

/** The `timeoutMs` of a tool that keeps to the run's limits by itself, as a child run does. */
export const SELF_LIMITING = Number.MAX_SAFE_INTEGER;

export interface DescribedTool {
  /** What the model is told. */
  spec: { name: string; description: string; parameters: JsonObject };
  schema: CompiledSchema;
}

/** The names that every provider accepts. */
export const LONGEST_TOOL_NAME = 64;
const PORTABLE_NAME = new RegExp(`^[A-Za-z_][\\w-]{0,${LONGEST_TOOL_NAME - 1}}$`);

const NO_PARAMETERS: JsonObject = { type: "object", properties: {} };

const isBoolean = (value: unknown): boolean => typeof value === "boolean";

const OPTIONAL_FIELDS: readonly [field: string, expected: string, accepts: (value: unknown) => boolean][] = [
  ["description", "a string", (value) => typeof value === "string"],
  ["needsApproval", "a boolean or a function", (value) => isBoolean(value) || typeof value === "function"],
  ["check", "a function", (value) => typeof value === "function"],
  ["durable", "a boolean", isBoolean],
  ["cancel", "a function", (value) => typeof value === "function"],
  ["replaySafe", "a boolean", isBoolean],
  ["serial", "a boolean", isBoolean],
  ["timeoutMs", "a number above 0", (value) => typeof value === "number" && value > 0],
];

/** Other libraries' spellings. Ignoring one would run a tool unchecked, unapproved or untimed. */
const MISTAKEN_FIELDS: readonly [mistake: RegExp, meant: string][] = [
  [/^(input_?schema|schema|params)$/i, "parameters"],
  [/^(needs?|requires?)_?approval$/i, "needsApproval"],
  [/^timeout(_?ms)?$/i, "timeoutMs"],
];

const described = new WeakMap<Tool, DescribedTool>();

/** Checks a definition, and types its arguments from its schema. */
export function defineTool<Args = JsonObject, Context = unknown>(
  definition: DurableToolDefinition<Args, Context>,
): Tool<Context>;
export function defineTool<Args = JsonObject, Context = unknown>(
  definition: ToolDefinition<Args, Context>,
): Tool<Context>;
export function defineTool(definition: object): Tool {
  const tool = definition as Tool;
  describeTool(tool);
  return tool;
}

/** What the model sees of a tool, and how its arguments are checked. Throws if the tool is not sound. */
export function describeTool(tool: Tool): DescribedTool {
  let description = described.get(tool);
  if (!description) {
    checkName(tool);
    try {
      checkFields(tool);
      const schema = compileSchema(tool.parameters ?? NO_PARAMETERS);
      const spec = { name: tool.name, description: tool.description ?? "", parameters: asObjectSchema(schema.json) };
      description = { spec, schema };
    } catch (error) {
      throw new KeelsonError("usage", `Tool "${tool.name}": ${messageOf(error)}`, { cause: error });
    }
    described.set(tool, description);
  }
  return description;
}

function checkName(tool: unknown): void {
  if (!isObject(tool) || typeof tool.name !== "string") {
    const cure = "Make one with defineTool({ name, parameters, execute }), or fromAiSdkTools(…) for AI SDK tools.";
    throw new KeelsonError("usage", `A tool must be an object with a name. ${cure}`);
  }
  if (!PORTABLE_NAME.test(tool.name)) {
    const rule = `Use 1 to ${LONGEST_TOOL_NAME} letters, digits, "_" or "-", starting with a letter or "_".`;
    throw new KeelsonError("usage", `Providers refuse the tool name ${JSON.stringify(tool.name)}. ${rule}`);
  }
}

const isField = (key: string): boolean =>
  ["name", "parameters", "execute"].includes(key) || OPTIONAL_FIELDS.some(([field]) => field === key);

function checkFields(tool: object): void {
  const fields = tool as JsonObject;
  if (typeof fields.execute !== "function") throw new Error("execute must be a function.");
  for (const [field, expected, accepts] of OPTIONAL_FIELDS) {
    if (fields[field] !== undefined && !accepts(fields[field])) throw new Error(`${field} must be ${expected}.`);
  }
  const unknown = Object.keys(fields).filter((key) => !isField(key));
  for (const [mistake, meant] of MISTAKEN_FIELDS) {
    const field = unknown.find((key) => mistake.test(key));
    if (field && fields[meant] === undefined) throw new Error(`${field} is not a field of a tool. Call it ${meant}.`);
  }
}

/** Arguments are always an object, and providers insist that the schema says so and has `properties`. */
function asObjectSchema(json: JsonObject): JsonObject {
  if (json.type !== undefined && json.type !== "object") {
    throw new Error(`parameters must describe an object, not ${JSON.stringify(json.type)}. Wrap it in a property.`);
  }
  if (json.properties !== undefined && !isObject(json.properties)) throw new Error("properties must be an object.");
  if (json.required !== undefined && !Array.isArray(json.required)) throw new Error("required must be a list.");
  return { ...json, type: "object", properties: json.properties ?? {} };
}
