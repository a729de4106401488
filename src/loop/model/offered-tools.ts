// The run's tools, less what one model has refused. One odd tool, or one too many, must not cost the run the others.
import type { Lessons } from "@keelson/policy";
import { fingerprint } from "../../core/hash.ts";
import type { JsonObject } from "../../core/json.ts";
import { clipMiddle } from "../../core/text.ts";
import type { ToolSpec } from "../../providers/types.ts";

const LONGEST_QUOTED_SCHEMA = 4000;
const LONGEST_LIST = 600;

export interface OfferedTools {
  specs: readonly ToolSpec[];
  /** What the user should hear, each to follow the model's name. */
  notices: string[];
}

const latest = new WeakMap<readonly ToolSpec[], { inputs: string; offered: OfferedTools }>();

export function schemaId(schema: JsonObject): string {
  return fingerprint(JSON.stringify(schema));
}

/** The same array for the same inputs, so that it is rendered once. `needed` names a tool that must stay. */
export function offeredTools(all: readonly ToolSpec[], lessons: Lessons, needed?: string): OfferedTools {
  const { maxTools = Infinity, refusedSchemas = [] } = lessons;
  if (all.length <= maxTools && refusedSchemas.length === 0) return { specs: all, notices: [] };
  const inputs = JSON.stringify([maxTools, refusedSchemas, needed]);
  const known = latest.get(all);
  if (known?.inputs === inputs) return known.offered;

  // The program's own tools come before those of MCP servers, which are named SERVER__TOOL.
  const rank = ({ name }: ToolSpec): number => (name === needed ? 0 : name.includes("__") ? 2 : 1);
  const leftOut = new Set(all.toSorted((a, b) => rank(a) - rank(b)).slice(maxTools));
  const kept = all.filter((spec) => !leftOut.has(spec));
  const refused = kept.filter(({ parameters }) => refusedSchemas.includes(schemaId(parameters)));
  const notices = refused.map(
    ({ name }) =>
      `refuses the schema of the tool ${name}, so it is told the schema in words. Arguments are still checked.`,
  );
  if (leftOut.size > 0) {
    const names = clipMiddle([...leftOut].map(({ name }) => name).join(", "), LONGEST_LIST);
    notices.push(
      `takes ${maxTools} tools and the run has ${all.length}. Give it fewer to choose which. Left out: ${names}.`,
    );
  }
  const offered = { specs: kept.map((spec) => (refused.includes(spec) ? inWords(spec) : spec)), notices };
  latest.set(all, { inputs, offered });
  return offered;
}

function inWords({ name, description, parameters }: ToolSpec): ToolSpec {
  const schema = clipMiddle(JSON.stringify(parameters), LONGEST_QUOTED_SCHEMA);
  return {
    name,
    description: `${description}\n\nIts arguments must fit this JSON Schema: ${schema}`.trim(),
    parameters: { type: "object", properties: {}, additionalProperties: true },
  };
}
