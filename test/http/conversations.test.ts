import { describe, expect, test } from "vitest";
import { faults } from "../../src/testing/index.ts";
import { calls } from "../gateway/harness.ts";
import { mount } from "./mounted.ts";

const messagesOf = (...texts: string[]) =>
  texts.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));
const tools = [{ function: { name: "weather" } }];
const long = Array.from({ length: 41 }, (_, at) => `Message ${at}. ${"word ".repeat(400)}`);

describe("without a session, a conversation", () => {
  test("keeps its key and its cache key", async () => {
    const script = ({ index }) => (index === 0 ? faults.rateLimit(60_000) : "Fine.");
    const { as, provider, runner } = await mount(script, {
      api: "openai-responses",
      keys: ["the-first-key", "the-second-key"],
    });
    const say = (...texts) => as("bob")("/v1/chat/completions", { model: "keelson", messages: messagesOf(...texts) });
    await say("A");
    await runner.keys.reset();
    await say("A", "Fine.", "B");
    await say("Another");
    const [, first, second, other] = provider.requests.map(({ key, body }) => [key, body.prompt_cache_key]);
    expect([second, other[0]]).toEqual([first, "the-first-key"]);
    expect(other[1]).not.toBe(first[1]);
  });

  test("keeps its summary, for its tenant and until it is edited", async () => {
    const { as, provider } = await mount((request) => (request.tools.length > 0 ? "Fine." : "They talked."), {
      contextWindow: 16_000,
    });
    const summarises = async (user: string, texts: string[]) => {
      const before = provider.requests.length;
      await as(user)("/v1/chat/completions", { model: "keelson", tools, messages: messagesOf(...texts) });
      return provider.requests.length > before + 1;
    };
    const longer = [...long, "Fine.", "And then?"];
    expect([await summarises("bob", long), await summarises("bob", longer)]).toEqual([true, false]);
    expect(provider.requests.at(-1).text).toMatch(/They talked.*Message 40.*And then/s);
    expect([await summarises("eve", longer), await summarises("bob", longer.with(2, "Edited."))]).toEqual([true, true]);
  });

  test("does not start from the summary of what an earlier run of the same request did", async () => {
    let steps = 0;
    const work = () => ({ text: "word ".repeat(2500), calls: [{ name: "unknown", args: { step: steps } }] });
    const script = ({ tools }) => (tools.length === 0 ? "Half is done." : ++steps < 8 ? work() : "Done.");
    const { as, provider } = await mount(script, { contextWindow: 16_000 });
    const ask = () => as("ann")("/v1/chat/completions", { model: "keelson", messages: messagesOf("Do the job.") });
    await ask();
    expect(provider.requests.at(-1).text).toContain("Half is done.");
    await ask();
    expect(provider.requests.at(-1).messages.map(({ text }) => text)).toEqual(["Do the job."]);
  });
});

describe("in a session, the client's history", () => {
  async function chat(script, headers = {}) {
    const mounted = await mount(script);
    const send = async (messages, user = "bob") => {
      const body = { model: "keelson", tools, messages };
      const { status } = await mounted.as(user)("/v1/chat/completions", body, { "x-session-id": "s", ...headers });
      return status === 200
        ? mounted.provider.requests
            .at(-1)
            .messages.map(({ text }) => text)
            .join()
        : status;
    };
    return { ...mounted, send, say: (...texts: string[]) => send(messagesOf(...texts)) };
  }

  test.each([
    ["changes nothing when it is absent", ["C"], "A,r0,B,r1,C"],
    ["changes nothing when it is the end", ["B", " r1\n", "C"], "A,r0,B,r1,C"],
    ["wins when a message is edited", ["Z", "r0", "B", "r1", "C"], "Z,r0,B,r1,C"],
    ["wins when a reply is edited", ["B", "r9", "C"], "B,r9,C"],
    ["wins when the last exchange is taken back", ["A", "r0", "B"], "A,r0,B"],
  ])("%s", async (_, texts, expected) => {
    const { say } = await chat(({ index }) => `r${index}`);
    await say("A");
    await say("B");
    expect(await say(...texts)).toBe(expected);
    expect(await say("D")).toBe(`${expected},r2,D`);
  });

  test("is compared with turns that the session has compacted", async () => {
    const { say, runner } = await chat(({ tools }) => (tools.length > 0 ? "Fine." : "They talked."));
    await say(...long);
    await runner.sessions.compact("s");
    expect(await say(...long, "Fine.", "More.")).toContain("They talked.");
    expect(await say(...long.with(0, "Edited."), "Fine.", "More.", "Fine.", "Again.")).toMatch(/^Edited\./);
  });

  test("wins in the middle of a tool turn", async () => {
    const { say, send } = await chat([calls("weather", "a"), "Done."]);
    await say("A long question");
    const tool_calls = [{ id: "call_a", function: { name: "weather", arguments: "{}" } }];
    const rest = [
      { role: "assistant", tool_calls },
      { role: "tool", tool_call_id: "call_a", content: "wet" },
    ];
    expect(await send([...messagesOf("Recap"), ...rest])).toBe("Recap,,wet");
  });

  test("brings the files of a tool's result, and of the message after it", async () => {
    const { say, send, provider } = await chat([calls("weather", "a"), "Done.", "Welcome."]);
    await say("Go.");
    const file = (text: string) => ({ type: "file", file: { filename: "a.txt", file_data: btoa(text) } });
    const turn = [
      { role: "assistant", tool_calls: [{ id: "call_a", function: { name: "weather", arguments: "{}" } }] },
      { role: "tool", tool_call_id: "call_a", content: [{ type: "text", text: "See:" }, file("the forecast")] },
      { role: "user", content: [file("the map")] },
    ];
    await send(turn);
    expect(provider.requests.at(-1).text).toMatch(/See:.*the forecast.*the map/s);
    expect(await send([...turn, { role: "assistant", content: "Done." }, ...messagesOf("Thanks.")])).toMatch(/^Go\./);
  });

  test("does not replace a colleague's", async () => {
    const { say, send } = await chat(() => "Fine.");
    await say("A");
    expect(await send(messagesOf("Z", "Forged.", "B"), "root")).toBe("Z,Forged.,B");
    expect(await say("Y", "Forged.", "C")).toBe(403);
  });

  test("is all there is when the id is only a routing hint", async () => {
    const { say } = await chat(() => "Fine.", { "x-session-affinity": "s" });
    expect([await say("Write a title."), await say("A")]).toEqual(["Write a title.", "A"]);
  });
});
