// One run's trouble must not change what another sends.
import { describe, expect, test } from "vitest";
import { faults, refusal, stage } from "./stage.ts";

describe("a lesson", () => {
  /** Runs with `bad` options and then, in another process, with `good` ones. Gives what the second sent. */
  async function sentAfter(bad, good, refuses) {
    const script = ({ body }) => (refuses(body) ? refusal(400, refuses(body)) : "Done.");
    const { run, another, requests } = await stage({ script });
    expect(await run(bad)).toMatchObject({ status: "completed" });
    const first = requests.length;
    await (await another()).run({ prompt: "Hello.", ...good });
    return requests.slice(first).map(({ body }) => body);
  }
  const capOf = (body) => body.max_tokens ?? body.max_completion_tokens;
  const sampling = (sampling) => ({ sampling });
  const range = ({ temperature: t }) => (t > 2 || t < 0.1) && "temperature must be between 0.1 and 2";

  test.each([
    ["too high", sampling({ temperature: 5 }), range],
    ["too low", sampling({ temperature: 0 }), range],
    [
      "below a minimum",
      { maxOutputTokens: 1 },
      (body) => capOf(body) < 16 && "Invalid 'max_tokens': integer below minimum value. Expected a value >= 16.",
    ],
    [
      "outside a range",
      { maxOutputTokens: 1 },
      (body) => capOf(body) < 16 && "The valid range of max_tokens is [16, 8192]",
    ],
    [
      "refused beside another",
      sampling({ temperature: 1, top_p: 1 }),
      (body) => body.top_p && body.temperature && "temperature and top_p cannot both be specified for this model.",
    ],
    [
      "refused while thinking",
      { thinking: "high", toolChoice: "required" },
      (body) =>
        body.reasoning_effort && body.tool_choice && "Thinking may not be enabled when tool_choice forces tool use.",
    ],
    [
      "one of several",
      { toolChoice: { name: "work" } },
      (body) => body.tool_choice?.type && "Unsupported value: 'tool_choice' does not support 'function'.",
    ],
  ])("from a value that was %s changes no valid one", async (_, bad, refuses) => {
    const good = { sampling: { temperature: 0.5 }, maxOutputTokens: 100, toolChoice: "required" };
    const [sent] = await sentAfter(bad, good, refuses);
    expect([sent.temperature, capOf(sent), sent.tool_choice]).toEqual([0.5, 100, "required"]);
  });

  test.each([
    ["temperature must be between 0 and 2", 2],
    ["Unsupported parameter: 'temperature' is not supported with this model.", undefined],
    [
      "Unsupported value: 'temperature' does not support 5 with this model. Only the default (1) value is supported.",
      undefined,
    ],
  ])("about the model is shared: %s", async (message, instead) => {
    const hot = sampling({ temperature: 5 });
    const sent = await sentAfter(hot, hot, ({ temperature }) => temperature > 2 && message);
    expect(sent.map(({ temperature }) => temperature)).toEqual([instead]);
  });
});

describe.each([
  ["a 500", faults.serverError()],
  ["a cut stream", faults.cut({ text: "Half" })],
  ["a stall", faults.stall()],
  ["a 429", refusal(429, "Too many requests")],
  [
    "a 429 for its size",
    refusal(429, "Tokens per minute: Limit 30000, Used 20000, Requested 20000. Please try again in 40s."),
  ],
  ["a 429 that names a wait", faults.rateLimit({ retryAfterMs: 120_000 })],
  ["an overload", faults.overloaded()],
  ["a bare 403", refusal(403, "Forbidden")],
  ["a 402 for its size", refusal(402, "This request requires more credits, or fewer max_tokens.")],
])("%s that one prompt draws", (_, fault) => {
  async function poisoned() {
    const script = ({ model, text }) => (model === "one" && text.includes("poison") ? fault : "Done.");
    const { run, requests } = await stage({ script, keys: 2, spare: {} });
    const ask = async (sessionId, prompt) => {
      const first = requests.length;
      await run({ sessionId, prompt });
      return requests[first].model;
    };
    await ask("a", "poison");
    return ask;
  }

  test("moves that session and that prompt, and nobody else", async () => {
    const ask = await poisoned();
    expect([await ask("a", "More."), await ask("b", "poison"), await ask("c", "Hello.")]).toEqual([
      "two",
      "two",
      "one",
    ]);
  });

  test("moves everyone once another prompt draws it too", async () => {
    const ask = await poisoned();
    await ask("b", "other poison");
    expect(await ask("c", "Hello.")).toBe("two");
  });
});

test("two poisoned sessions with a success between them move nobody else", async () => {
  const script = ({ model, text }) => (model === "one" && text.includes("poison") ? faults.serverError() : "Done.");
  const { run } = await stage({ script, spare: {} });
  const models = [];
  for (const prompt of ["poison 1", "Hello.", "poison 2", "Hi."])
    models.push((await run({ sessionId: prompt, prompt })).model);
  expect(models).toEqual(["spare/two", "main/one", "spare/two", "main/one"]);
});

test("a moderation refusal that mentions credits is neither a dead key nor passed to the fallback", async () => {
  const flagged = refusal(403, 'Your input was flagged for "harassment". No credits were charged.');
  const { run, requests, store } = await stage({ script: [flagged], keys: 2, spare: {} });
  expect(await run()).toMatchObject({ reason: "content_policy" });
  expect([requests.length, (await store.health.read()).size]).toEqual([1, 0]);
});

test("a closing tag that one prompt draws holds back nobody else's text, until another draws it too", async () => {
  const script = ({ text }) => (text.includes("tag") ? "Hm.</think>Four." : "A reply of many words. ".repeat(20));
  const { run, events } = await stage({ script });
  const deltasOf = async (prompt) => {
    events.length = 0;
    await run({ sessionId: prompt, prompt });
    return events.filter(({ type }) => type === "text.delta").length;
  };
  await deltasOf("One tag.");
  expect(await deltasOf("Hello.")).toBeGreaterThan(1);
  await deltasOf("Another tag.");
  expect(await deltasOf("Hi.")).toBe(1);
});
