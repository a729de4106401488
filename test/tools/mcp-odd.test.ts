// Lists, results and configs as servers and other clients really write them.
import fc from "fast-check";
import { expect, it } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { connect, listenRaw } from "./mcp-helpers.ts";

const text = (words) => ({ type: "text", text: words });
const serverOf = (tools) =>
  listenRaw({
    "tools/list": () => ({ tools, nextCursor: null }),
    "tools/call": ({ arguments: args }) => args.result ?? { content: [text("ran")] },
  });

it("mends the tools that it can, and names those that it cannot", async () => {
  const property = (schema) => ({ type: "object", properties: { a: schema } });
  const usable = {
    bare: undefined,
    quoted: JSON.stringify(property({ type: "string" })),
    php: { type: "object", properties: [], required: null },
    nullable: { type: ["object", "null"] },
    union: { anyOf: [property({ type: "string" })] },
    dangling: property({ $ref: "#/$defs/Gone" }),
    python: property({ type: "string", pattern: "(?P<word>\\w+)" }),
  };
  const tools = [
    ...Object.entries(usable).map(([name, inputSchema]) => ({ name, inputSchema, description: null, outputSchema: 7 })),
    { name: "list", inputSchema: { type: "array" } },
    { name: "huge", inputSchema: property({ enum: ["x".repeat(200_000)] }) },
    null,
  ];
  const { call, notices } = await connect({ t: { url: await serverOf(tools) } });
  for (const name of Object.keys(usable)) expect((await call(`t__${name}`, { a: "x" })).text, name).toBe("ran");
  expect((await call("t__quoted", { a: 1 })).text).toContain("a: must be of type");
  expect(notices).toEqual(
    [/no name/, /"list".*must be an object/, /"huge".*longer/].map((pattern) => expect.stringMatching(pattern)),
  );
});

it("keeps a sound tool whatever is listed beside it", async () => {
  const any = fc.jsonValue({ maxDepth: 2 });
  const inputSchema = fc.oneof(any, fc.record({ type: any, properties: any, required: any }, { requiredKeys: [] }));
  const odd = fc.oneof(
    any,
    fc.record({ name: fc.string({ unit: "binary" }), inputSchema, annotations: any, title: any }),
  );
  const tools = [...fc.sample(odd, { seed: 3, numRuns: 500 }), { name: "sound" }];
  expect((await (await connect({ t: { url: await serverOf(tools) } })).call("t__sound")).text).toBe("ran");
});

it("passes on structured content once, and every odd result", async () => {
  const { call } = await connect({ t: { url: await serverOf([{ name: "echo", outputSchema: { type: "string" } }]) } });
  const cases = [
    [{ content: [text("Two.")], structuredContent: { rooms: ["A"] } }, 'Two.|{"rooms":["A"]}'],
    [{ content: [text('{ "b": 2, "a": 1 }')], structuredContent: { a: 1, b: 2 } }, '{ "b": 2, "a": 1 }'],
    [{ content: [text("5")], structuredContent: { result: "5" } }, "5"],
    [{ content: [text("a"), text("b")], structuredContent: { result: ["a", "b"] } }, "a|b"],
    [{ content: null, structuredContent: [1], isError: null }, '{"result":[1]}'],
    [{ content: "plain" }, "plain"],
    [
      {
        content: [
          { type: "json", json: 1 },
          { ...text("b"), annotations: null },
        ],
      },
      '{"type":"json","json":1}|b',
    ],
  ];
  for (const [result, seen] of cases) {
    expect((await call("t__echo", { result })).content.map((part) => part.text).join("|")).toBe(seen);
  }
});

it("offers what include and exclude leave, and points out a name that fits nothing", async () => {
  const url = await serverOf(["get_a", "get_b", "drop"].map((name) => ({ name })));
  const { names, notices } = await connect({ t: { url, include: ["get_*"], exclude: ["*_b", "dorp"] } });
  expect([names, notices]).toEqual([["t__get_a"], [expect.stringMatching(/"dorp".*exclude fits no tool.*drop/)]]);
});

const url = "http://127.0.0.1:1/mcp";
const read = async (server) => (await resolveConfig({ mcpServers: { s: server } }, {})).mcpServers.s;

it.each([
  [
    "Cline",
    { url, type: "streamableHttp", timeout: 60, autoApprove: ["a"] },
    { url, type: "http", timeoutMs: 60_000, trust: ["a"] },
  ],
  ["Roo Code", { command: "x", alwaysAllow: [], disabledTools: ["a"] }, { command: "x", exclude: ["a"] }],
  ["Windsurf", { serverUrl: url, env: {} }, { url }],
  [
    "Gemini CLI",
    { httpUrl: url, timeout: 30_000, description: "d", includeTools: [] },
    { url, timeoutMs: 30_000, include: [] },
  ],
  [
    "opencode",
    { type: "local", command: ["x", 1], environment: { PORT: 80, KEY: `\${UNSET}` }, enabled: false },
    { type: "stdio", command: "x", args: ["1"], env: { PORT: "80", KEY: "unused" }, disabled: true },
  ],
  ["Codex", { command: "x", startup_timeout_sec: 1.5, cwd: null }, { command: "x", startTimeoutMs: 1500 }],
])("reads an entry pasted from %s", async (_client, written, meant) => {
  expect(await read(written)).toEqual(meant);
});

it.each([
  [{ command: "x", timeout: 5, timeoutMs: 5 }, /timeoutMs means the same as "timeout"/],
  [{ command: "x", env: { KEY: `\${input:api-key}` } }, /env\.KEY uses an input that only VS Code/],
  [{ command: "x", requierd: true }, /Did you mean "required"/],
])("refuses %j", async (written, expected) => {
  await expect(read(written)).rejects.toThrow(expected);
});
