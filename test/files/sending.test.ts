import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { builtinTools, createRunner, memoryStore, toolOutput } from "../../src/index.ts";
import { faults, scriptedTransport } from "../../src/testing/index.ts";
import { toolNamed } from "../providers/hosted.ts";
import { PNG, tempFolder } from "../tools/helpers.ts";
import { BASE64, invoice, pdf } from "./samples.ts";

async function setUp(script, { api, provider = {}, contextWindow, ...options } = {}) {
  const transport = scriptedTransport({ script, api, contextWindow });
  const name = transport.model.split("/")[0];
  const config = { ...transport.config, providers: { [name]: { ...transport.providerConfig, ...provider } } };
  const notices = [];
  const onEvent = (event) => event.type === "notice" && notices.push(event.message);
  const runner = await createRunner({ config, transport, env: {}, store: memoryStore(), onEvent, ...options });
  onTestFinished(() => runner.close());
  const wire = (at = -1) => JSON.stringify(transport.requests.at(at).body);
  return {
    runner,
    wire,
    notices,
    requests: transport.requests,
    ask: (more) => runner.run({ prompt: "Due?", ...more }),
  };
}
const calling = (name, args = {}) => ({ calls: [{ name, args }] });

describe.each([
  [
    "openai-chat",
    `"file":{"filename":"invoice.pdf","file_data":"data:application/pdf;base64,${BASE64}"}`,
    '"file_data":"https:',
  ],
  [
    "openai-responses",
    `"input_file","filename":"invoice.pdf","file_data":"data:application/pdf;base64,${BASE64}"`,
    '"file_url":"https:',
  ],
  [
    "anthropic",
    `"document","source":{"type":"base64","media_type":"application/pdf","data":"${BASE64}"}`,
    '"document","source":{"type":"url"',
  ],
  [
    "gemini",
    `"inlineData":{"mimeType":"application/pdf","data":"${BASE64}"}`,
    '"fileData":{"mimeType":"application/pdf"',
  ],
])("%s", (api, form, urlForm) => {
  it("gets a PDF in its own form, from a user, a tool or a URL", async () => {
    const tools = [toolNamed("fetch", undefined, () => toolOutput({ files: [invoice] }))];
    const { ask, wire, requests } = await setUp(["A.", calling("fetch"), "B.", "C."], { api, tools });
    await ask({ files: [{ ...invoice, mimeType: "image/png" }] });
    await ask();
    await ask({ files: ["https://a.example/report"] });
    expect([wire(0).includes(form), wire(2).includes(form), wire(3).includes(urlForm)]).toEqual([true, true, true]);
    expect(requests.map(({ rejected }) => rejected).filter(Boolean)).toEqual([]);
  });
});

describe("a PDF's text", { timeout: 30_000 }, () => {
  it.each([
    ["This model does not support PDF input.", 1],
    ["A maximum of 100 PDF pages may be provided.", 2],
    ["invalid message format", 2],
  ])("follows the refusal %j, and %d of two sessions pay for it", async (message, refusals) => {
    const refuse = ({ body }) => (JSON.stringify(body).includes(BASE64) ? faults.badRequest(message) : "Ok.");
    const { ask, wire, requests } = await setUp(refuse);
    for (const sessionId of ["a", "a", "b"]) expect((await ask({ sessionId, files: [invoice] })).text).toBe("Ok.");
    expect([requests.length, wire().includes("4711 euros")]).toEqual([3 + refusals, true]);
  });

  it("goes at once to a local server, and to an adapter beside the file", async () => {
    const local = await setUp(["Ok."], { provider: { preset: "ollama" } });
    await local.ask({ files: [invoice] });
    expect(local.requests[0].text).toContain('<file name="invoice.pdf">\n[Page 1]\nTotal due: 4711 euros\n</file>');
    let part;
    const adapter = async ({ messages }) => {
      part = messages[0].content[1];
      return { reply: { content: [{ type: "text", text: "Ok." }] } };
    };
    await (await setUp([], { provider: { adapter } })).ask({ files: [invoice] });
    expect(part).toMatchObject({ text: expect.stringContaining("4711"), file: { data: BASE64 } });
  });

  it("is cut to fit a small window, and the rest can be read", async () => {
    const lines = (page) => Array.from({ length: 40 }, (_, i) => `Clause ${page}.${i} binds both parties`).join("\n");
    const data = pdf(Array.from({ length: 60 }, (_, page) => lines(page)));
    const script = ({ text, index }) =>
      index ? "Ok." : calling("read", { path: /saved at (\S+)/.exec(text)[1], offset: 1262, limit: 3 });
    const options = { contextWindow: 16_000, provider: { preset: "vllm" }, tools: builtinTools() };
    const { ask, requests, notices } = await setUp(script, options);
    expect(await ask({ files: [data] })).toMatchObject({ text: "Ok.", recoveries: [] });
    expect([requests[0].text.includes("Clause 30.0 "), requests[1].text.includes("Clause 30.0 ")]).toEqual([
      false,
      true,
    ]);
    expect(notices).toEqual([expect.stringContaining("too long")]);
  });

  it.each([
    [pdf([""]), /may be a scan/],
    [Buffer.from("%PDF-1.4\nand no more"), /damaged/],
  ])("is said to be missing, to the model and the user", async (data, words) => {
    const { ask, wire, notices } = await setUp(["Ok."], { provider: { preset: "ollama" } });
    await ask({ files: [data] });
    expect([wire(), notices[0]]).toEqual([expect.stringMatching(words), expect.stringMatching(words)]);
  });

  it("is what read gives for a later page", async () => {
    const cwd = tempFolder();
    writeFileSync(join(cwd, "in.pdf"), invoice.data);
    const script = [calling("read", { path: "in.pdf" }), calling("read", { path: "in.pdf", offset: 2 }), "Ok."];
    const { ask, wire, requests } = await setUp(script, { api: "anthropic", cwd, tools: builtinTools() });
    await ask();
    expect([wire(1).includes(BASE64), requests[2].messages.at(-1).text]).toEqual([
      true,
      expect.stringContaining("4711"),
    ]);
  });
});

describe("other files", () => {
  it("sends text as text, however it was saved, with a prompt that a hook has added to", async () => {
    const hooks = { before_prompt_build: () => ({ prependContext: "Today." }) };
    const { ask, requests } = await setUp(["Ok."], { hooks });
    await ask({ files: [{ name: "a\n.csv", data: Buffer.from("\ufeffcafé,1\r\nthé,2", "utf16le") }] });
    expect(requests[0].messages[0].text).toBe('Today.\n\nDue?\n\n<file name="a .csv">\ncafé,1\nthé,2\n</file>');
  });

  it("sends an image as an image, and leaves it out once it is refused", async () => {
    const { ask, requests } = await setUp([faults.badRequest("Could not process image"), "Ok."]);
    await ask({ prompt: undefined, files: [`data:application/octet-stream;base64,${PNG}`] });
    expect(requests.map(({ messages }) => messages[0].images)).toEqual([1, 0]);
  });

  it.each([
    [{ name: "a.docx", data: Buffer.from("PK\x03\x04\0\0") }, /File 1 \("a.docx"\) is no PDF, image or text/],
    [{ mimeType: "application/pdf", data: Buffer.from("<html>") }, /does not begin like one/],
    [{ data: "Dear Sir, hello." }, /bytes or base64/],
    ["invoice", /bytes or base64/],
    [{ url: "https://a.example/a", mimeType: "text/csv" }, /give its bytes/],
    [new Uint8Array(), /is empty/],
    [null, /is no file/],
    [{ data: new Uint8Array(33 * 2 ** 20) }, /the limit is/],
  ])("refuses bad file %#", async (file, words) => {
    await expect((await setUp([])).ask({ files: [file] })).rejects.toThrow(words);
    expect(toolOutput({ files: [file] }).content[0].text).toMatch(/left out/);
  });
});

describe("a text file's stated charset", () => {
  const url = (charset, hex) =>
    `data:text/plain;charset=${charset};base64,${Buffer.from(hex, "hex").toString("base64")}`;

  it.each([
    [url("shift_jis", "82b182f182c982bf82cd"), "こんにちは"],
    [{ data: Buffer.from("cff0e8e2e5f2", "hex"), mimeType: 'text/csv; charset="windows-1251"' }, "Привет"],
    [url("iso-8859-1", Buffer.from("Grüße").toString("hex")), "Grüße"],
    [url("utf-8", "4772fcdf65"), "Grüße"],
  ])("is used where the bytes do not tell: %#", async (file, text) => {
    const { ask, requests } = await setUp(["Read."]);
    await ask({ files: [file] });
    expect(requests[0].text).toContain(text);
  });

  it("is refused if nobody knows it", async () => {
    const { ask } = await setUp(["Read."]);
    await expect(ask({ files: [url("klingon", "cff0e8")] })).rejects.toThrow("has the charset klingon");
  });
});
