import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { knownFacts } from "../../src/providers/catalogue/facts.ts";
import { askForWindow } from "../../src/providers/catalogue/local-window.ts";
import { createHttpTransport } from "../../src/providers/transport.ts";
import { listen, modelOf } from "./support.ts";

async function localServer(ref, answer, settings = {}) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(`${request.method} ${request.url.split("?")[0]} ${request.headers.authorization}`);
    const body = answer(asked.length);
    if (body !== undefined) response.end(typeof body === "string" ? body : JSON.stringify(body));
  });
  const model = modelOf(ref, { baseUrl: `http://${await listen(server)}`, keys: ["k"] }, settings);
  const transport = createHttpTransport({});
  onTestFinished(() => transport.close());
  const window = async (afterReply = false) => {
    await askForWindow(model, transport, afterReply);
    return knownFacts(model).contextWindow;
  };
  return { asked, window };
}

test.each([
  ["llamacpp", "/props", { default_generation_settings: { n_ctx: 4096 } }],
  [
    "ollama",
    "/api/ps",
    {
      models: [
        { name: "x", context_length: 9 },
        { name: "m:latest", context_length: 4096 },
      ],
    },
  ],
  ["vllm", "/v1/models", { data: [{ id: "m", max_model_len: 4096 }] }],
  ["lmstudio", "/api/v0/models", { data: [{ id: "m", max_context_length: 131_072, loaded_context_length: 4096 }] }],
])("%s is asked once, however many runs want to know", async (preset, path, answer) => {
  const { asked, window } = await localServer(`${preset}/m`, () => answer);
  expect([...(await Promise.all([window(), window()])), await window(true)]).toEqual([4096, 4096, 4096]);
  expect(asked).toEqual([`GET ${path} Bearer k`]);
});

test("a server that had not loaded the model is asked once more after a reply", async () => {
  const { window } = await localServer("ollama/m", (n) => ({
    models: n > 1 ? [{ name: "m", context_length: 2048 }] : [],
  }));
  expect([await window(), await window(), await window(true)]).toEqual([undefined, undefined, 2048]);
});

test.each([undefined, "<html>", { data: 7 }, { data: [null, { id: "m", max_model_len: "x" }] }])(
  "an answer of %j leaves the window unknown",
  async (answer) => {
    const { window } = await localServer("vllm/m", () => answer);
    expect(await window()).toBeUndefined();
  },
);

test.each([
  ["vllm/m", { contextWindow: 9000 }],
  ["openai/m", {}],
])("%s with %j is not asked", async (ref, settings) => {
  const { asked, window } = await localServer(ref, () => ({}), settings);
  await window();
  expect(asked).toEqual([]);
});
