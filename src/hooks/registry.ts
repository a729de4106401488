import { KeelsonError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { HookContext, HookName, Hooks } from "./types.ts";

/** A guard that fails or times out blocks what it guards. Any other hook is skipped. */
export const HOOKS: Readonly<Record<HookName, { timeoutMs: number; guard?: true }>> = {
  before_agent_reply: { timeoutMs: 15_000 },
  before_agent_run: { timeoutMs: 15_000, guard: true },
  before_model_resolve: { timeoutMs: 15_000 },
  before_prompt_build: { timeoutMs: 15_000 },
  llm_input: { timeoutMs: 15_000 },
  llm_output: { timeoutMs: 15_000 },
  before_tool_call: { timeoutMs: 15_000, guard: true },
  after_tool_call: { timeoutMs: 15_000 },
  before_compaction: { timeoutMs: 30_000 },
  after_compaction: { timeoutMs: 30_000 },
  before_agent_finalize: { timeoutMs: 15_000 },
  agent_end: { timeoutMs: 30_000 },
};

export interface Handler {
  handler(payload: unknown, context: HookContext): unknown;
  priority: number;
  timeoutMs: number;
}

/** The handlers of each hook that has any, in the order in which they run. */
export type HookRegistry = Partial<Record<HookName, Handler[]>>;

export function registerHooks(sets: Hooks | readonly Hooks[] = []): HookRegistry {
  const registry: HookRegistry = {};
  for (const [name, given] of [sets].flat().flatMap((hooks) => Object.entries<unknown>(hooks))) {
    if (!isHookName(name)) {
      throw new KeelsonError("usage", `There is no hook "${name}". The hooks are: ${Object.keys(HOOKS).join(", ")}.`);
    }
    const added = [given ?? []].flat().map((registration) => toHandler(name, registration));
    if (added.length > 0) {
      registry[name] = [...(registry[name] ?? []), ...added].sort((a, b) => b.priority - a.priority);
    }
  }
  return registry;
}

function isHookName(name: string): name is HookName {
  return Object.hasOwn(HOOKS, name);
}

function toHandler(name: HookName, registration: unknown): Handler {
  const {
    handler,
    priority = 0,
    timeoutMs = HOOKS[name].timeoutMs,
  } = isObject(registration) ? registration : { handler: registration };
  if (
    typeof handler !== "function" ||
    typeof priority !== "number" ||
    typeof timeoutMs !== "number" ||
    !(timeoutMs > 0)
  ) {
    throw new KeelsonError(
      "usage",
      `The hook "${name}" must be a function, or { handler, priority?, timeoutMs? }, or a list of those.`,
    );
  }
  return { handler: handler as Handler["handler"], priority, timeoutMs };
}
