import { describe, expect, test } from "vitest";
import { agentTool, defineTool } from "../../src/index.ts";
import { call, stage } from "../loop/stage.ts";

/** The parent asks its helper once and repeats the answer; the helper takes `steps` steps. */
async function family({ steps = 2, needsApproval = false, ...options } = {}) {
  const done = [];
  const step = defineTool({
    name: "step",
    parameters: { type: "object" },
    needsApproval,
    execute: ({ n }) => `${done.push(n)}`,
  });
  const helper = agentTool({ name: "helper", system: "You help.", tools: [step] });
  function script({ system, messages }) {
    const results = messages.filter(({ role }) => role === "tool");
    const usage = { input: 100, output: 0 };
    if (system !== "You help.") {
      return {
        usage,
        ...(results[0] ? { text: `It said: ${results[0].text}` } : call("helper", { prompt: "Help." }, "p")),
      };
    }
    const n = results.length + 1;
    return { usage, delayMs: 100, ...(n > steps ? { text: "helped" } : call("step", { n }, `c${n}`)) };
  }
  return { done, ...(await stage({ script, tools: [helper], ...options })) };
}

describe("agents as tools", () => {
  test("a child has its own session, tools and lane, and its spending is its parent's", async () => {
    const { run, runner, requests } = await family({ config: { lanes: { main: 1, subagent: 1 } } });
    expect(await run()).toMatchObject({ text: "It said: helped", steps: 2, usage: { input: 500 } });
    expect(requests[1]).toMatchObject({ tools: ["step"], messages: [{ text: "Help." }] });
    expect((await runner.sessions.list()).map(({ id }) => id).sort()).toEqual([
      expect.stringMatching(/^agent:s:helper:/),
      "s",
    ]);
  });

  test("a child stops at its parent's limit, and goes on from there when the limit is raised", async () => {
    const { run, resume, done } = await family({ steps: 5 });
    expect(await run({ limits: { maxTokens: 300 } })).toMatchObject({
      status: "blocked",
      reason: "budget",
      usage: { input: 300 },
    });
    expect((await resume({ limits: { maxTokens: null } })).text).toBe("It said: helped");
    expect(done).toEqual([1, 2, 3, 4, 5]);
  });

  test.each(["abort", "close"])("after its parent's %s a child is resumed, not started again", async (how) => {
    const { runner, another, wait, done, events } = await family({ steps: 4 });
    const run = runner.start({ sessionId: "s", prompt: "Go." });
    await wait(250);
    await (how === "abort" ? run.abort() : runner.close());
    await run.result;
    expect(events.filter(({ type }) => type === "run.end").map(({ result }) => result.status)).toEqual([
      "aborted",
      "aborted",
    ]);
    expect((await (await another()).resume({ sessionId: "s" })).text).toBe("It said: helped");
    expect(done).toEqual([1, 2, 3, 4]);
  });

  test("a child's approvals are answered through its parent", async () => {
    const { run, resume, done } = await family({ needsApproval: true });
    expect((await run()).pending).toEqual([{ callId: "p/c1", tool: "step", args: { n: 1 } }]);
    expect((await resume({ approvals: { "p/c1": false } })).pending).toMatchObject([{ callId: "p/c2" }]);
    expect((await resume({ approvals: { "p/c2": true } })).text).toBe("It said: helped");
    expect(done).toEqual([2]);
  });
});
