import { fitArguments, type Mend, resolveToolName, unquoteArguments } from "@keelson/policy";
import { isObject, type JsonObject, nestsDeeperThan, parseJson } from "../../core/json.ts";
import type { RawToolCall, ToolSpec } from "../../providers/types.ts";

const MAX_ARGUMENT_DEPTH = 100;

/** The name and arguments that a call stands for, noting what had to be mended. No `args` unless they came whole. */
export function readCall(
  call: RawToolCall,
  tools: readonly ToolSpec[],
  mends: Set<Mend>,
): { name: string; args?: JsonObject } {
  const given = call.name.trim() || "unnamed";
  const names: string[] = [];
  for (const tool of tools) names.push(tool.name);
  const name = resolveToolName(given, names);
  if (name !== given) mends.add("garbled_name");

  const plain = call.arguments.trim() === "" ? null : parseJson(call.arguments);
  if (plain === null) return { name, args: {} };
  const whole = isObject(plain) ? plain : (unquoteArguments(call.arguments) ?? unquoteArguments(call.resent ?? ""));
  if (!whole || nestsDeeperThan(whole, MAX_ARGUMENT_DEPTH)) return { name };
  const schema = tools.find((tool) => tool.name === name)?.parameters;
  const args = schema ? fitArguments(whole, schema) : whole;
  if (args === plain) return { name, args };
  if (nestsDeeperThan(args, MAX_ARGUMENT_DEPTH)) return { name };
  mends.add("quoted_arguments");
  return { name, args };
}
