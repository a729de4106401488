import { describe, expect, test } from "vitest";
import { HOOKS } from "../../src/hooks/registry.ts";
import { defineTool } from "../../src/index.ts";
import { call, faults, stage } from "../loop/stage.ts";

const boom = () => {
  throw new Error("boom");
};
const hang = { handler: () => new Promise(() => {}), timeoutMs: 50 };
const oneStep = [call("work", { step: 1 }, "c1"), "Done."];
const told = (request) => request.messages.at(-1).text;

describe("hooks", () => {
  test("all twelve are called, in order, with the run's context", async () => {
    const seen = [];
    const hooks = Object.fromEntries(
      Object.keys(HOOKS).map((name) => [name, (_, { context }) => void seen.push(`${name}${context}`)]),
    );
    const { run } = await stage({ script: [oneStep[0], faults.overflow(), "A summary.", "Done."], hooks });
    await run({ context: "" });
    expect(seen.join(" ")).toBe(
      "before_agent_reply before_model_resolve before_prompt_build before_agent_run llm_input llm_output before_tool_call after_tool_call " +
        "llm_input before_compaction after_compaction llm_input llm_output before_agent_finalize agent_end",
    );
  });

  test("before_agent_run blocks before any model call; the prompt and the hook's reason are not stored", async () => {
    const hooks = { before_agent_run: () => ({ outcome: "block", reason: "rule 7", message: "Not allowed." }) };
    const { run, resume, requests, store } = await stage({ script: [], hooks });
    expect(await run({ prompt: "forbidden" })).toMatchObject({
      status: "blocked",
      reason: "hook_block",
      message: "Not allowed.",
    });
    expect(JSON.stringify(await store.read("s"))).not.toMatch(/forbidden|rule 7/);
    await expect(resume()).rejects.toThrow("nothing to resume");
    expect(requests).toEqual([]);
  });

  test("before_agent_run guards steering messages too", async () => {
    const hooks = { before_agent_run: ({ prompt }) => ({ outcome: prompt === "forbidden" ? "block" : "pass" }) };
    const { runner, requests } = await stage({ script: oneStep, hooks });
    const run = runner.start({ prompt: "Go." });
    expect(await Promise.all([run.steer("forbidden"), run.steer("allowed")])).toEqual([false, true]);
    await run.result;
    expect(requests.at(-1).text).toContain("allowed");
    expect(requests.at(-1).text).not.toContain("forbidden");
  });

  test("before_agent_reply answers a cron trigger by itself, and the session remembers", async () => {
    const hooks = { before_agent_reply: (_, { trigger }) => ({ handled: trigger === "cron", reply: "Nothing new." }) };
    const { run, requests } = await stage({ script: ["Done."], hooks });
    expect(await run({ trigger: "cron" })).toMatchObject({ status: "completed", text: "Nothing new.", steps: 0 });
    await run();
    expect(requests.map(({ messages }) => messages[1].text)).toEqual(["Nothing new."]);
  });

  test("the model and the prompts that hooks choose hold after a resume", async () => {
    const hooks = [
      { before_model_resolve: () => ({ providerOverride: "spare", modelOverride: "two" }) },
      { before_prompt_build: () => ({ prependContext: "Before.", appendSystemContext: "Low." }) },
      {
        before_prompt_build: {
          priority: 1,
          handler: () => ({ systemPrompt: "Be brief.", appendSystemContext: "High." }),
        },
      },
    ];
    const { run, another, requests } = await stage({ script: oneStep, hooks, spare: {} });
    await run({ limits: { maxSteps: 1 } });
    await (await another({ hooks: {} })).resume({ sessionId: "s", limits: { maxSteps: 2 } });
    expect(requests[1]).toMatchObject({ model: "two", system: "Be brief.\n\nHigh.\n\nLow." });
    expect(requests[1].messages[0].text).toBe("Before.\n\nDo the job.");
  });

  test("before_tool_call handlers change the arguments in turn, and the result is validated", async () => {
    const times = (factor, priority) => ({
      priority,
      handler: ({ params }) => ({ params: { step: params.step * factor + 1 } }),
    });
    const good = await stage({ script: oneStep, hooks: { before_tool_call: [times(10, 0), times(2, 5)] } });
    await good.run();
    expect(good.effects).toEqual([31]);

    const bad = await stage({ script: oneStep, hooks: { before_tool_call: () => ({ params: { step: "x" } }) } });
    await bad.run();
    expect(bad.effects).toEqual([]);
  });

  test("a block is final, and the model hears why", async () => {
    const hooks = { before_tool_call: [() => ({ block: true, blockReason: "Not today." }), () => ({ block: false })] };
    const { run, effects, requests } = await stage({ script: oneStep, hooks });
    await run();
    expect([effects, told(requests[1])]).toEqual([[], expect.stringContaining("Not today.")]);
  });

  test.each([boom, hang])("guards fail closed", async (handler) => {
    expect((await (await stage({ script: [], hooks: { before_agent_run: handler } })).run()).reason).toBe("hook_block");
    const { run, effects } = await stage({ script: oneStep, hooks: { before_tool_call: handler } });
    expect([(await run()).text, effects]).toEqual(["Done.", []]);
  });

  test.each([boom, hang])("every other hook fails open, with a notice", async (handler) => {
    const others = Object.keys(HOOKS).filter((name) => !HOOKS[name].guard);
    const { run, effects, events } = await stage({
      script: oneStep,
      hooks: Object.fromEntries(others.map((name) => [name, handler])),
    });
    expect([(await run()).text, effects]).toEqual(["Done.", [1]]);
    expect(events).toContainEqual(
      expect.objectContaining({ type: "notice", message: expect.stringContaining("llm_input hook") }),
    );
  });

  test("before_agent_finalize gets three revisions at most", async () => {
    const hooks = { before_agent_finalize: () => ({ action: "revise", reason: "Shorter." }) };
    const { run, requests } = await stage({ script: ({ index }) => `Draft ${index}`, hooks });
    expect((await run()).text).toBe("Draft 3");
    expect(told(requests[1])).toBe("Shorter.");
  });

  test("a misspelt hook is an error", async () => {
    await expect(stage({ script: [], hooks: { before_tool: () => {} } })).rejects.toThrow('no hook "before_tool"');
  });
});

describe("approvals", () => {
  async function shop(options = {}) {
    const paid = [];
    const pay = defineTool({
      name: "pay",
      parameters: { type: "object" },
      needsApproval: ({ sum }) => sum > 10,
      execute: ({ sum }) => `${paid.push(sum)}`,
    });
    const calls = [5, 50, 6, 70].map((sum) => ({ name: "pay", args: { sum }, id: `c${sum}` }));
    return { paid, ...(await stage({ script: [{ calls }, "Done."], tools: [pay], ...options })) };
  }

  test("the run pauses after the calls before, lists all that wait, and resumes in another process", async () => {
    const { run, another, paid, requests, events } = await shop();
    const paused = await run();
    expect(paused).toMatchObject({ status: "paused", reason: "approval" });
    expect(paused.pending).toEqual([50, 70].map((sum) => ({ callId: `c${sum}`, tool: "pay", args: { sum } })));
    expect(events.filter(({ type }) => type === "approval.needed")).toHaveLength(2);
    expect(paid).toEqual([5]);

    const done = await (await another()).resume({ sessionId: "s", approvals: { c50: true, c70: false } });
    expect(done).toMatchObject({ status: "completed", runId: paused.runId });
    expect(paid).toEqual([5, 50, 6]);
    expect(told(requests[1])).toContain("denied");
  });

  test("answers may come one at a time and out of order, and an unknown id is refused", async () => {
    const { run, resume, paid } = await shop();
    await run();
    await expect(resume({ approvals: { c51: true } })).rejects.toThrow("c50, c70");
    await expect(resume({ approvals: { c50: "yes" } })).rejects.toThrow("true or false");
    expect((await resume({ approvals: { c70: true } })).pending.map(({ callId }) => callId)).toEqual(["c50"]);
    expect(paid).toEqual([5]);
    await resume({ approvals: { c50: true } });
    expect(paid).toEqual([5, 50, 6, 70]);
    await expect(resume({ approvals: { c50: true } })).rejects.toThrow("completed");
  });

  test("an approval that comes after its time does not run the call", async () => {
    const { run, resume, wait, paid, requests } = await shop({ config: { timeouts: { approvalMs: 1000 } } });
    await run();
    await wait(2000);
    await resume({ approvals: { c50: true } });
    expect([paid, told(requests[1])]).toEqual([[5, 6], expect.stringContaining("expired")]);
  });

  test.each([
    [{ config: { tools: { approval: "allow" } } }, {}, [5, 50, 6, 70]],
    [{ config: { tools: { approval: "deny" } } }, {}, [5, 6]],
    [{}, { approve: ({ args }) => args.sum < 60 }, [5, 50, 6]],
  ])("the config or `approve` can answer on the spot", async (options, live, expected) => {
    const { run, paid } = await shop(options);
    expect([(await run(live)).status, paid]).toEqual(["completed", expected]);
  });

  test("a hook's request is heard even under `allow`, and what runs is what was shown", async () => {
    let asked = 0;
    const hooks = { before_tool_call: () => ({ params: { step: 10 + asked++ }, requireApproval: { title: "Work" } }) };
    const { run, resume, effects } = await stage({ script: oneStep, hooks, config: { tools: { approval: "allow" } } });
    expect((await run()).pending).toEqual([{ callId: "c1", tool: "work", args: { step: 10 }, description: "Work" }]);
    await resume({ approvals: { c1: true } });
    expect(effects).toEqual([10]);
  });

  test("a hook's request may count as allowed when it expires", async () => {
    const hooks = { before_tool_call: () => ({ requireApproval: { timeoutMs: 100, timeoutBehavior: "allow" } }) };
    const { run, effects } = await stage({ script: oneStep, hooks });
    await run({ approve: () => new Promise(() => {}) });
    expect(effects).toEqual([1]);
  });

  test("a message that a hook blocks leaves the waiting calls alone", async () => {
    const hooks = { before_agent_run: ({ prompt }) => ({ outcome: prompt === "spam" ? "block" : "pass" }) };
    const { run, resume, paid } = await shop({ hooks });
    await run();
    expect((await run({ prompt: "spam" })).reason).toBe("hook_block");
    await resume({ approvals: { c50: true, c70: true } });
    expect(paid).toEqual([5, 50, 6, 70]);
  });

  test("a resume keeps the run's restriction, and refuses to lose an approved call's tool", async () => {
    const tools = [defineTool({ name: "own", needsApproval: () => new Promise(() => {}), execute: () => "ran" })];
    const { run, resume, requests } = await stage({ script: [call("own", {}, "c1"), "Done."] });
    expect((await run({ tools, inheritTools: false })).status).toBe("paused");
    await expect(resume({ approvals: { c1: true } })).rejects.toThrow('needs the tool "own"');
    await resume({ approvals: { c1: true }, tools });
    expect(requests[1].tools).toEqual(["own"]);
  });

  test("a new message instead of an answer closes the waiting calls as not run", async () => {
    const { run, paid, requests } = await shop();
    await run();
    await run({ prompt: "Never mind." });
    expect(paid).toEqual([5]);
    expect(requests[1].text.match(/Not run/g)).toHaveLength(3);
  });
});
