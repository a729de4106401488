// Stored runs on virtual time, with an agent whose tools each test gives.
import { call, stage } from "../loop/stage.ts";

export const DAY = 86_400_000;
export const resultsOf = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ text }) => text);

/** A model that makes these calls, one a step, and then repeats their results. */
export const calling =
  (...names) =>
  (request) => {
    const results = resultsOf(request);
    return results.length < names.length ? call(...[names[results.length]].flat()) : results.join(" | ");
  };

export const durable = (execute, more = {}) => ({ name: "job", durable: true, execute, ...more });

export const refund = (effects, more = {}) => ({
  name: "refund",
  parameters: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
  needsApproval: true,
  execute: ({ amount }) => `refunded ${amount} as number ${effects.push(amount)}`,
  ...more,
});

export async function desk(tools, script = calling("job"), { agent, ...options } = {}) {
  const staged = await stage({ script, agents: { desk: { tools, ...agent } }, ...options });
  let { runner } = staged;
  await runner.work();
  const outcome = ({ runId }) => runner.runs.get(runId, { waitMs: 1000 });
  const submit = (more = {}) => runner.submit({ agent: "desk", sessionId: "s", prompt: "Go.", ...more });
  return {
    ...staged,
    get runner() {
      return runner;
    },
    submit,
    outcome,
    ask: async (more) => outcome(await submit(more)),
    /** Closes the runner and starts another, with these tools. */
    async deploy(newTools = tools, downMs = 0) {
      await runner.close();
      await staged.clock.advance(downMs);
      runner = await staged.another({ agents: { desk: { tools: newTools, ...agent } } });
      await runner.work();
    },
  };
}
