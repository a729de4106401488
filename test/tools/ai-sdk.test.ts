import { jsonSchema, tool, zodSchema } from "ai";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { createRunner } from "../../src/index.ts";
import { memoryStore, scriptedProvider } from "../../src/testing/index.ts";
import { fromAiSdkTools } from "../../src/tools/ai-sdk.ts";
import { describeTool } from "../../src/tools/define.ts";
import { pdf } from "../files/samples.ts";
import { callTool, PNG } from "./helpers.ts";

const adapt = (definition) => fromAiSdkTools({ mine: tool({ inputSchema: z.object({}), ...definition }) })[0];
const json = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };

it.each([
  ["zod", z.object({ n: z.number() })],
  ["jsonSchema()", jsonSchema(json)],
  ["zodSchema() of zod 3", zodSchema(z3.object({ n: z3.number() }))],
  ["a lazy schema", () => jsonSchema(json)],
])("describes, validates and runs a tool whose input is %s", async (_name, inputSchema) => {
  const double = adapt({ description: "Doubles", inputSchema, execute: async ({ n }) => ({ twice: n * 2 }) });
  expect(describeTool(double).spec).toMatchObject({ name: "mine", description: "Doubles", parameters: json });
  expect((await callTool(double, { n: 2 })).text).toBe('{"twice":4}');
  expect(await callTool(double, { n: "2" })).toEqual({ isError: true, text: expect.stringContaining("number") });
});

it("hands the call's id, signal and context to the tool and to its approval rule", async () => {
  const [seen, signal] = [[], new AbortController().signal];
  const adapted = adapt({
    needsApproval: (input, { experimental_context: user }) => input.amount > user.allowance,
    execute: (_input, options) => seen.push(options),
  });
  const context = { allowance: 10 };
  await callTool(adapted, {}, { signal, context });
  expect(seen).toMatchObject([{ toolCallId: "c", abortSignal: signal, experimental_context: context }]);
  expect(await adapted.needsApproval({ amount: 11 }, { context })).toBe(true);
  expect(await adapted.needsApproval({ amount: 9 }, { context })).toBe(false);
});

it("takes the last value of a tool that streams", async () => {
  async function* execute() {
    yield "working";
    yield "done";
  }
  expect((await callTool(adapt({ execute }), {})).text).toBe("done");
});

it.each([
  [{ type: "text", value: "hi" }, { text: "hi" }],
  [
    { type: "error-json", value: { code: 1 } },
    { text: '{"code":1}', isError: true },
  ],
  [
    { type: "execution-denied", reason: "no" },
    { text: "no", isError: true },
  ],
  [
    {
      type: "content",
      value: [
        { type: "image-data", data: PNG, mediaType: "image/png" },
        { type: "file-data", data: pdf(["Due"]).toString("base64"), mediaType: "application/pdf", filename: "a.pdf" },
        { type: "file-url", url: "https://example.com/b.pdf" },
        { type: "file-id", fileId: "1" },
      ],
    },
    {
      content: [
        { type: "image", mimeType: "image/png", data: PNG },
        { file: { name: "a.pdf", mimeType: "application/pdf" } },
        { file: { name: "b.pdf", url: "https://example.com/b.pdf" } },
        { text: expect.stringContaining("left out: file-id") },
      ],
    },
  ],
])("follows toModelOutput %#", async (modelOutput, expected) => {
  const adapted = adapt({ execute: () => ({ modelOutput }), toModelOutput: ({ output }) => output.modelOutput });
  expect(await callTool(adapted, {})).toMatchObject(expected);
});

it("says what to do about a tool that it cannot run", () => {
  expect(() => adapt({})).toThrow(/"mine" has no execute/);
  expect(() => adapt({ execute() {}, inputSchema: jsonSchema(Promise.resolve(json)) })).toThrow(
    /rather than a promise/,
  );
});

it("reads the tagged files of AI SDK 7", async () => {
  const file = (data, mediaType = "image/png") => ({ type: "file", mediaType, data });
  const value = [
    file({ type: "data", data: PNG }),
    file({ type: "data", data: Buffer.from(PNG, "base64") }),
    file({ type: "url", url: new URL("https://example.com/a.png") }, "image"),
    file({ type: "text", text: "a,b" }, "text/csv"),
  ];
  const adapted = adapt({ execute: () => "", toModelOutput: () => ({ type: "content", value }) });
  const image = { type: "image", mimeType: "image/png", data: PNG };
  const linked = { type: "image", url: "https://example.com/a.png" };
  expect((await callTool(adapted, {})).content).toEqual([image, image, linked, { type: "text", text: "a,b" }]);
});

it("describes a tool from each run's context", async () => {
  const provider = await scriptedProvider({ script: () => "Done." });
  const tools = [adapt({ description: ({ context }) => `For ${context.user}`, execute: () => "" })];
  const runner = await createRunner({ config: provider.config, tools, store: memoryStore() });
  onTestFinished(() => runner.close().then(() => provider.close()));
  for (const user of ["a", "b"]) await runner.run({ prompt: "Go", context: { user } });
  expect(provider.requests.map((request) => request.body.tools[0].function.description)).toEqual(["For a", "For b"]);
  await expect(runner.run({ prompt: "Go" })).rejects.toThrow(/"mine" could not describe itself/);
});
