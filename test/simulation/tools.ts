import { type Clock, sleep } from "../../src/core/clock.ts";
import { agentTool, defineTool, type Tool, type ToolContext } from "../../src/index.ts";
import { CHILD_SYSTEM, childPrompt } from "./model.ts";
import { GRACE_MS, TOOL_MS } from "./providers.ts";
import type { World } from "./world.ts";

const parameters = {
  type: "object",
  properties: { task: { type: "string" } },
  required: ["task"],
  additionalProperties: false,
};

/** Emoji throughout, so that any cut is likely to fall inside one. */
const FLOOD = "a line of output 🙂🙂\n".repeat(90);

export function brokenGuard(): never {
  throw new Error("The guard is broken.");
}

/** `send` and `pay` have effects that must not be repeated; `look` is safe to replay; `delegate` is a child run. */
export function simulatedTools(world: World, clock: Clock, isAlive: () => boolean): Tool[] {
  const { deploy } = world;
  const replaySafe = { send: deploy === "safer", look: deploy !== "less safe", pay: false, delegate: true };
  const own = deploy === "new schema" ? { ...parameters, required: ["task", "currency"] } : parameters;

  async function execute({ task: id }: { task: string }, { signal, idempotencyKey }: ToolContext): Promise<string> {
    if (!isAlive()) return new Promise(() => {});
    const task = world.tasks.get(id);
    world.log("effect", () => id);
    world.check(task, "a call that was cut off, malformed or taken back was run");
    world.check(task?.tool !== "pay" || world.approved.has(id), "a call ran without approval");
    world.checkStoreIsUp("a tool");
    const effect = { key: idempotencyKey, replaySafe: replaySafe[task?.tool ?? "pay"] };
    world.effects.set(id, [...(world.effects.get(id) ?? []), effect]);

    if (task?.behaviour === "deaf") await sleep(clock, TOOL_MS + GRACE_MS + 1_000);
    else if (task?.durationMs) await sleep(clock, task.durationMs, signal);
    signal.throwIfAborted();
    if (task?.behaviour === "throws") throw new Error(`${id} went wrong`);
    return task?.behaviour === "floods" ? `${id} done\n${FLOOD}${id}` : `${id} done`;
  }

  const plain = [
    defineTool({ name: "send", parameters: own, execute, replaySafe: replaySafe.send }),
    defineTool({ name: "pay", parameters: own, execute, needsApproval: true, serial: true }),
    defineTool({ name: "look", parameters: own, execute, replaySafe: replaySafe.look }),
  ];
  // Children that run side by side may each have a request in flight as a limit is reached.
  const serial = Object.keys(world.plan.limits).length > 0;
  const withDelegate = (tools: Tool[]): Tool[] => [
    ...plain,
    agentTool({ name: "delegate", parameters, prompt: childPrompt, system: CHILD_SYSTEM, tools, serial }),
  ];
  return Object.keys(world.plan.jobs).length > 1 ? withDelegate(withDelegate(plain)) : plain;
}
