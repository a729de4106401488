import { toolNameOf } from "../../values.ts";
import { capabilitiesByName, mustRunAlone, type ToolCapability } from "./capabilities.ts";

export type ParallelToolCallsPreference =
  { kind: "enabled"; enabled: boolean } | { kind: "suppressed" } | { kind: "invalid"; summary: string };

export interface ToolCallBatch<Call> {
  mode: "serial" | "parallel";
  calls: Call[];
}

export interface ToolCallSchedule<Call> {
  enabled: boolean;
  /** "parallel" only when some calls really run together. */
  mode: "serial" | "parallel";
  batches: ToolCallBatch<Call>[];
  warnings: string[];
}

export function normalizeParallelToolCallsPreference(raw: unknown): ParallelToolCallsPreference | undefined {
  if (raw === undefined) return undefined;
  if (raw === null) return { kind: "suppressed" };
  if (typeof raw === "boolean") return { kind: "enabled", enabled: raw };
  return { kind: "invalid", summary: typeof raw === "string" ? raw : typeof raw };
}

/** Splits calls into batches that run one after another. Every call appears once, in its order. */
export function resolveParallelToolCallScheduling<Call>(input: {
  /** Each has a `name` or a `function.name`. */
  toolCalls: readonly Call[];
  toolCapabilities?: readonly ToolCapability[];
  /** The `parallel_tool_calls` setting, as it was given. */
  requestedPreference?: unknown;
  providerSupportsParallel?: boolean;
}): ToolCallSchedule<Call> {
  const { requestedPreference: requested, providerSupportsParallel: supported = true } = input;
  const enabled = supported && requested !== false && requested !== null;
  const capabilities = capabilitiesByName(input.toolCapabilities);

  const batches: ToolCallBatch<Call>[] = [];
  for (const call of input.toolCalls) {
    const open = batches.at(-1);
    if (!enabled || mustRunAlone(capabilities.get(toolNameOf(call)))) batches.push({ mode: "serial", calls: [call] });
    else if (open?.mode === "parallel") open.calls.push(call);
    else batches.push({ mode: "parallel", calls: [call] });
  }

  const mode = batches.some((batch) => batch.calls.length > 1) ? "parallel" : "serial";
  return { enabled, mode, batches, warnings: warningsFor(requested, supported) };
}

function warningsFor(requested: unknown, supported: boolean): string[] {
  const preference = normalizeParallelToolCallsPreference(requested);
  if (preference?.kind === "invalid") {
    return [`Ignored an invalid parallel_tool_calls value (${preference.summary}): use true, false or null.`];
  }
  return requested === true && !supported
    ? ["The provider does not support parallel tool calls, so they run serially."]
    : [];
}
