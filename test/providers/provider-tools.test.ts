import { expect, it } from "vitest";
import { claudeSays, hosted, responsesSays, toolNamed } from "./hosted.ts";
import { chunk, parts } from "./support.ts";

const page = { url: "https://a.example/", title: "A" };
const done = (output_index, item) => ({ type: "response.output_item.done", output_index, item });

it("gives Claude its own tools, and lists each source once", async () => {
  const citation = { type: "web_search_result_location", ...page, cited_text: "It rains.", encrypted_index: "x" };
  const reply = claudeSays([{ type: "text", text: "Rain.", citations: [citation, citation] }]);
  const search = { type: "web_search_20250305", name: "web_search" };
  const providerTools = { anthropic: [search], google: [{ googleSearch: {} }] };
  const { run, bodies } = await hosted("anthropic/claude-sonnet-5", () => reply, {
    agents: { web: { providerTools } },
  });
  expect((await run({ agent: "web" })).sources).toEqual([{ ...page, quote: "It rains." }]);
  await run({ providerTools, toolChoice: "none" });
  expect(bodies.map(({ tools }) => tools)).toEqual([[search], undefined]);
});

it("replays a Responses search with its id after its reasoning, and tells another model in words", async () => {
  const search = { type: "web_search_call", id: "ws_1", status: "completed", action: { query: "weather" } };
  const content = [{ type: "output_text", text: "Rain.", annotations: [{ type: "url_citation", ...page }] }];
  const output = [
    { type: "reasoning", id: "rs_1", encrypted_content: "one" },
    search,
    { type: "reasoning", id: "rs_2", encrypted_content: "two" },
    { type: "message", content },
  ];
  const first = [...output.map((item, i) => done(i, item)), { type: "response.completed", response: { output } }];
  const replies = [first, responsesSays("Yes."), responsesSays("Yes.")];
  const { run, bodies } = await hosted("openai/gpt-5", replies, { provider: { api: "openai-responses" } });
  expect(await run({ providerTools: { openai: [{ type: "web_search" }] } })).toMatchObject({
    text: "Rain.",
    sources: [page],
  });
  expect(await run()).not.toHaveProperty("sources");
  expect(bodies[1].input.slice(1, 5).map(({ id }) => id)).toEqual(["rs_1", "ws_1", undefined, undefined]);
  expect(bodies[1].input[2]).toEqual(search);
  await run({ model: "openai/gpt-4o" });
  expect(JSON.stringify(bodies[2].input)).toMatch(/tool web_search ran.*weather/);
  expect(JSON.stringify(bodies[2].input)).not.toContain("ws_1");
});

it("keeps Gemini's code with its signature, and reads its grounding", async () => {
  const code = { executableCode: { language: "PYTHON", code: "print(1)" }, thoughtSignature: "sig" };
  const printed = { codeExecutionResult: { outcome: "OUTCOME_OK", output: "1" } };
  const last = parts([{ text: "One." }], "STOP");
  last.candidates[0].groundingMetadata = { groundingChunks: [{ web: { uri: page.url, title: "A" } }] };
  const { run, bodies } = await hosted("google/gemini-3-pro", () => [parts([code]), parts([printed]), last]);
  const asked = { providerTools: { gemini: [{ codeExecution: {} }] }, tools: [toolNamed("look")] };
  expect(await run(asked)).toMatchObject({ text: "One.", sources: [page] });
  expect([bodies[0].tools[1], bodies[0].toolConfig]).toEqual([
    { codeExecution: {} },
    { includeServerSideToolInvocations: true },
  ]);
  await run();
  expect(bodies[1].contents[1].parts).toEqual([code, printed, { text: "One." }]);
});

it("reads OpenRouter's annotations, which come before the text", async () => {
  const annotations = [{ type: "url_citation", url_citation: { url: page.url, title: "", content: "x".repeat(9000) } }];
  const { run, notices } = await hosted("openrouter/a/b", () => [
    chunk({ content: "", annotations }),
    chunk({ content: "Rain." }, "stop"),
  ]);
  const { sources } = await run({ providerTools: { openroter: [] } });
  expect(sources).toEqual([{ url: page.url, quote: "x".repeat(1000) }]);
  expect(notices).toEqual([expect.stringContaining('providerTools has no "openrouter"')]);
});
