import { describe, expect, test } from "vitest";
import { defineTool, toolOutput } from "../../src/index.ts";
import { APIS, call, isSummary, moves, PIXEL, refusal, stage, worker } from "./stage.ts";

const LEAK = '<tool_call>\n{"name": "work", "arguments": {"step": 1}}\n</tool_call>';
const step = (number) => ({ name: "work", args: { step: number } });

/** What a client shows that takes back the deltas of a discarded attempt. */
function shown(events, type) {
  const from = events.findLastIndex((event) => event.type === "attempt.start");
  return events.slice(from).reduce((text, event) => (event.type === type ? text + event.text : text), "");
}

/** A provider of the test's own, which streams what `play` says. */
const adapting = (play) => ({ script: [], main: { provider: { adapter: async (_, observer) => play(observer) } } });
const saying = (text, more = {}) => ({ reply: { content: [{ type: "text", text }], finish: "stop" }, ...more });

describe.each(APIS)("on %s", (api) => {
  test("a call in the text is asked for again, and stays out of the history", async () => {
    const { run, effects, requests } = await stage({ api, script: [LEAK, call("work", { step: 1 }), "Done."] });
    const result = await run();
    expect([result.text, effects, moves(result)]).toEqual(["Done.", [1], ["leaked_call → instruct"]]);
    expect(requests.at(-1).text).not.toContain("<tool_call>");
  });

  test("an announcement is followed up, with a new count after each call", async () => {
    const announce = "Now I will run the next step:";
    const script = [1, 2, 3].flatMap((number) => [announce, call("work", { step: number })]);
    const { run, effects } = await stage({ api, script: [...script, "Done."] });
    const result = await run();
    expect([result.text, effects, moves(result)]).toEqual([
      "Done.",
      [1, 2, 3],
      Array(3).fill("announced_action → ask_again"),
    ]);
  });

  test("identical calls run once, and run again when a later reply asks", async () => {
    const script = [{ calls: [step(1), step("1"), step(2), step(1)] }, { calls: [step(1)] }, "Done."];
    const { run, effects, requests } = await stage({ api, script });
    const result = await run();
    expect([effects, moves(result)]).toEqual([
      [1, 2, 1],
      ["quoted_arguments → unquote", "duplicate_call → run_once"],
    ]);
    expect(requests[1].text.match(/duplicate/g)).toHaveLength(2);
  });

  test.each(["<think>Is it {}?</think>\n", "Is it {}?\n</think>\n"])("%j is reasoning", async (thoughts) => {
    const { run, events, requests } = await stage({ api, script: [`${thoughts}{"total": 36}`, "Yes."] });
    const result = await run({ outputSchema: { type: "object", required: ["total"] } });
    expect([result.output, moves(result)]).toEqual([{ total: 36 }, ["reasoning_in_text → separate"]]);
    expect([shown(events, "text.delta"), shown(events, "reasoning.delta").trim()]).toEqual([
      '{"total": 36}',
      "Is it {}?",
    ]);
    expect((await run({ prompt: "Sure?" })).text).toBe("Yes.");
    expect(requests[1].text).not.toContain("Is it");
  });

  test.each(["text", "reasoning"])("%s that repeats itself is dropped and not continued", async (kind) => {
    const { run, requests } = await stage({
      api,
      script: [{ [kind]: "on and ".repeat(900), finish: "length" }, "Done."],
    });
    const result = await run();
    expect([result.text, moves(result)]).toEqual(["Done.", ["repetition → instruct"]]);
    expect(requests[1].text).not.toContain("on and on");
  });

  test("a reply that says stop at exactly the output limit was cut", async () => {
    const { run } = await stage({ api, script: [{ text: "Half ", usage: { output: 2000 } }, "and whole."] });
    expect((await run({ maxOutputTokens: 2000 })).text).toBe("Half and whole.");
  });

  test("a reply to a prompt that the server cut is dropped, and the history compacted", async () => {
    const work = worker(8, { padding: 600 });
    const script = (request) =>
      request.tokens > 4096 && !isSummary(request) ? { text: "What job?", usage: { input: 2048 } } : work(request);
    const { run, effects } = await stage({ api, script });
    const result = await run();
    expect([result.text, effects.length, moves(result)]).toEqual(["All done.", 8, ["context_overflow → compact"]]);
  });
});

test.each([
  ["leaked_call", LEAK, 4, /tool-call-parser/],
  ["announced_action", "Let me check the logs.", 3, /unfinished/],
  ["repetition", `It is ${"again ".repeat(900)}`, 2, /repetition/],
])("a model that never mends its ways stops the run with %s", async (reason, reply, tries, message) => {
  const { run, requests, effects } = await stage({ script: () => reply });
  expect(await run()).toMatchObject({ status: "blocked", reason, message: expect.stringMatching(message) });
  expect([requests.length, effects]).toEqual([tries, []]);
});

test("a server that cannot parse calls is left for the fallback", async () => {
  const { run } = await stage({ spare: {}, script: ({ model }) => (model === "one" ? LEAK : "Done.") });
  expect(await run()).toMatchObject({ text: "Done.", model: "spare/two" });
});

test("a model that may call nothing is not told to act", async () => {
  const { run } = await stage({ script: ["Let me check the logs."] });
  expect(await run({ toolChoice: "none" })).toMatchObject({ status: "completed", recoveries: [] });
});

test("a finish reason that speaks of a missing call is not an answer", async () => {
  const replies = [{ reply: { ...saying("On it.").reply, claimsCalls: true } }, saying("Done.")];
  const { run } = await stage(adapting(() => replies.shift()));
  const result = await run();
  expect([result.text, moves(result)]).toEqual(["Done.", ["missing_call → instruct"]]);
});

test.each(["onText", "onReasoning", "onProgress"])("an endless stream to %s is cut short", async (channel) => {
  let sent = 0;
  const { run, wait } = await stage(
    adapting(async (observer) => {
      for (; !observer.signal.aborted && sent < 1000; sent++) {
        observer[channel](" \n".repeat(500));
        await wait(10);
      }
      return saying("Never whole.");
    }),
  );
  expect(await run()).toMatchObject({ status: "blocked", reason: "repetition" });
  expect(sent).toBeLessThan(70);
});

test("once a model is known to close reasoning that it did not open, none of it goes out as text", async () => {
  const texts = ["Hm.</think>Four.", "Hm.</think>Five.", "Six."];
  const { run, events } = await stage(
    adapting((observer) => {
      const text = texts.shift();
      for (const character of text) observer.onText(character);
      return saying(text);
    }),
  );
  await run();
  events.length = 0;
  await run();
  await run();
  expect(events.map((event) => (event.type === "text.delta" ? event.text : "")).join("")).toBe("Five.Six.");
  expect(events.some(({ type }) => type === "attempt.discarded")).toBe(false);
});

test.each([
  ["an error with a new id each time is a loop", (n) => `request id: ${n} was refused after ${n * 7} ms`, "blocked"],
  ["an error that shows progress is not", (n) => `only ${n} of 15 files are there`, "completed"],
])("%s", async (_, error, status) => {
  let count = 0;
  const poll = defineTool({ name: "poll", execute: () => Promise.reject(new Error(error(++count))) });
  const { run } = await stage({ tools: [poll], script: () => (count < 15 ? call("poll") : "Done.") });
  expect((await run()).status).toBe(status);
});

test.each(["At most 2 image(s) may be provided in one prompt.", "Too many images."])(
  "%j drops the oldest",
  async (error) => {
    let count = 0;
    const data = Buffer.from(PIXEL.split(",")[1], "base64");
    const shoot = defineTool({
      name: "shoot",
      execute: () => toolOutput({ text: `Shot ${++count}`, images: [{ mimeType: "image/png", data }] }),
    });
    const imagesIn = ({ body }) => JSON.stringify(body).split(data.toString("base64")).length - 1;
    const script = (request) => (imagesIn(request) > 2 ? refusal(400, error) : count < 6 ? call("shoot") : "Done.");
    const { run, requests } = await stage({ api: "anthropic", tools: [shoot], script });
    const result = await run();
    expect([result.text, ...new Set(moves(result))]).toEqual(["Done.", "bad_request → remove_images"]);
    expect(JSON.stringify(requests.at(-1).body.messages.at(-1))).toContain(data.toString("base64"));
  },
);
