// The agent's tools. Each notes what it does in the world, where a repeat cannot hide.
import { sleep } from "../../../src/core/clock.ts";
import { agentTool, defineTool, type Tool } from "../../../src/index.ts";
import type { AgentDefinition } from "../../../src/runner/agent-types.ts";
import type { DurableMethods, StepContext } from "../../../src/tools/types.ts";
import { type Life, never } from "./life.ts";
import { wishesFor } from "./model.ts";
import type { Action, Task } from "./plan.ts";

interface Args {
  task: string;
  changed?: boolean;
}

const parameters = {
  type: "object",
  properties: { task: { type: "string" }, changed: { type: "boolean" } },
  required: ["task"],
};
const externalTools = [{ name: "ask", description: "Asks the application.", parameters }];

export function agentOf(life: Life): AgentDefinition {
  const { world } = life;
  const prefix = world.version === "renamed steps" ? "new" : "old";
  const taskOf = ({ task }: Args): Task => world.tasks.get(task) as Task;

  async function act(id: string, ms: number, { idempotencyKey, signal }: StepContext): Promise<void> {
    if (!life.alive) return never();
    world.stir("effect", () => id);
    world.effects.set(id, [...(world.effects.get(id) ?? []), idempotencyKey]);
    if (ms > 0) await sleep(life.clock, ms, signal);
    signal.throwIfAborted();
  }

  async function plain(args: Args, context: StepContext & { context: unknown }): Promise<string> {
    const { id, tool, ms, verdict, sessionId } = taskOf(args);
    world.check(context.context === sessionId, "a tool was not given its run's context");
    if (tool === "pay") {
      world.check(world.answers.sent.has(id) && verdict !== "deny", "a call ran without approval");
      world.check(
        (args.changed ?? false) === (verdict === "change"),
        "a call ran with arguments that were not approved",
      );
    }
    await act(id, ms, context);
    if (tool !== "crash" || world.isMended) return `${id} done`;
    world.losses.crashes++;
    world.disturb("a tool killed its worker");
    life.kill();
    return never();
  }

  /** By `TASK.ACTION` the world knows a step or a wait, whatever name this version gives it. */
  async function perform(id: string, action: Action, { step, sleep, waitFor }: DurableMethods): Promise<void> {
    const name = `${prefix}-${id.split(".")[1]}`;
    if (action.kind === "step") {
      const work = async (context: StepContext): Promise<string> => {
        await act(id, action.ms, context);
        if (action.throws) throw new Error(id);
        return id;
      };
      const value = await step(name, work, action).catch((error) => error.message);
      return world.check(value === id, "a step gave another step's value");
    }
    const signal = (name: string, timeoutMs?: number) => waitFor<string>(name, { timeoutMs });
    let ending: unknown;
    if (action.kind === "sleep") {
      await Promise.all([sleep(name, action.ms), action.beside && step(name, (context) => act(id, 100, context))]);
    } else if (action.kind === "race")
      ending = await Promise.race([signal(action.name), sleep("race", action.ms ?? 0)]);
    else ending = await signal(action.name, action.ms);
    const how = String(ending ?? "time");
    world.check((world.wakeUps.get(id) ?? how) === how, "a wait ended otherwise in a replay");
    world.wakeUps.set(id, how);
  }

  const tools = [
    defineTool<Args>({ name: "send", parameters, execute: plain }),
    defineTool<Args>({ name: "pay", parameters, execute: plain, needsApproval: true }),
    defineTool<Args>({ name: "crash", parameters, execute: plain, replaySafe: true }),
    defineTool<Args>({
      name: "flow",
      parameters,
      durable: true,
      async execute(args, context) {
        const { id, actions } = taskOf(args);
        for (const [index, action] of actions.entries()) await perform(`${id}.${index}`, action, context);
        return `${id} done`;
      },
      cancel: ({ task }, context) => act(`undo ${task}`, 0, context),
    }),
  ];
  const prompt = (args: Args): string => wishesFor(taskOf(args).children);
  const withDelegate = (own: Tool[]): Tool[] => [
    ...tools,
    agentTool<Args>({ name: "delegate", parameters, prompt, tools: own, externalTools }),
  ];
  const hasChildren = [...world.tasks.values()].some(({ tool }) => tool === "delegate");
  return { tools: hasChildren ? withDelegate(withDelegate(tools)) : tools, externalTools };
}
