import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { Secrets } from "../../src/core/secrets.ts";
import { mcpToolName } from "../../src/tools/mcp/listed.ts";
import { pdf } from "../files/samples.ts";
import { FILESYSTEM_SERVER, isAlive, PNG, TEST_SERVER, tempFolder, until } from "./helpers.ts";
import { connect, node } from "./mcp-helpers.ts";

function callLog() {
  const path = `${tempFolder()}/calls`;
  return { path, read: () => (existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : []) };
}

async function startHttp(log, port = 0) {
  const child = spawn(process.execPath, [TEST_SERVER, log.path, String(port)]);
  onTestFinished(() => void child.kill());
  const exited = once(child, "exit");
  const bound = Number(String((await once(child.stdout, "data"))[0]));
  const config = { url: `http://127.0.0.1:${bound}/mcp`, headers: { Authorization: "Bearer right-token" } };
  return { config, port: bound, exited };
}

it("works with the official filesystem server", async () => {
  const folder = tempFolder();
  writeFileSync(`${folder}/dot.png`, Buffer.from(PNG, "base64"));
  const { call, tool, notices } = await connect({
    fs: { ...node(FILESYSTEM_SERVER, folder), trust: ["read_text_file"] },
  });
  await call("fs__write_file", { path: `${folder}/a.txt`, content: "héllo" });
  expect((await call("fs__read_text_file", { path: `${folder}/a.txt` })).text).toBe("héllo");
  const { content } = await call("fs__read_media_file", { path: `${folder}/dot.png` });
  expect(content).toEqual([{ type: "image", mimeType: "image/png", data: PNG }]);
  expect((await call("fs__read_text_file", { path: `${folder}/none` })).isError).toBe(true);
  expect(tool("fs__read_text_file")).toMatchObject({ needsApproval: false, serial: false });
  expect(tool("fs__write_file")).toMatchObject({ needsApproval: true, serial: true });
  expect(notices).toEqual([]);
});

it("gives any two tools different, legal names", () => {
  const word = fc.string({ unit: fc.constantFrom("a", "_", ".", "1", "字", "a".repeat(40)), maxLength: 4 });
  const owners = new Map();
  const property = fc.property(word, word, (server, tool) => {
    const name = mcpToolName(server, tool);
    expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
    expect(owners.get(name) ?? [server, tool]).toEqual([server, tool]);
    owners.set(name, [server, tool]);
  });
  fc.assert(property, { seed: 5, numRuns: 3000 });
});

describe("over stdio", () => {
  it("lists every page, and passes on each kind of result", async () => {
    const { tools, call } = await connect({ t: { ...node(TEST_SERVER, callLog().path), trust: true } });
    expect(new Set(tools.map((tool) => tool.name)).size).toBe(10);
    expect(tools.some((tool) => tool.needsApproval || tool.replaySafe)).toBe(false);
    expect((await call(mcpToolName("t", "odd.name"))).text).toBe("dot");
    expect((await call("t__echo", { result: { content: [], structuredContent: { n: 1 } } })).text).toBe('{"n":1}');
    const content = [
      { type: "resource", resource: { uri: "note://1", text: "body" } },
      { type: "audio", mimeType: "audio/wav", data: "AAAA" },
    ];
    expect((await call("t__echo", { result: { content } })).text).toMatch(/note:\/\/1\]\nbody.*audio is left out/);
    expect(await call("t__refuse")).toEqual({ isError: true, text: "Not today" });
  });

  it.each(["application/pdf", "application/octet-stream"])(
    "makes a file of a PDF that is called %s",
    async (mimeType) => {
      const { call } = await connect({ t: node(TEST_SERVER, callLog().path) });
      const blob = pdf(["Due"]).toString("base64");
      const content = [{ type: "resource", resource: { uri: "file:///bills/a.pdf", mimeType, blob } }];
      const file = { name: "a.pdf", mimeType: "application/pdf", data: blob };
      expect(await call("t__echo", { result: { content } })).toMatchObject({ content: [{ file }] });
    },
  );

  it("restarts a server that dies, once, and does not repeat its call", async () => {
    const log = callLog();
    const { call } = await connect({ t: node(TEST_SERVER, log.path) });
    expect(await call("t__die")).toEqual({ isError: true, text: expect.stringContaining("outcome is unknown") });
    const [first, second] = await Promise.all([call("t__pid"), call("t__pid")]);
    expect(first.text).toBe(second.text);
    expect(log.read()).toEqual(["die", "pid", "pid"]);
  });

  it("notices a death while a child of the server holds its pipes", async () => {
    const { call } = await connect({ t: node(TEST_SERVER, callLog().path) });
    await call("t__child");
    expect((await call("t__die")).text).toContain("outcome is unknown");
    expect((await call("t__odd_name")).text).toBe("underscore");
  });

  it("tells the server when a call is aborted", async () => {
    const [log, stop] = [callLog(), new AbortController()];
    const { call } = await connect({ t: node(TEST_SERVER, log.path) });
    const result = call("t__hang", {}, { signal: stop.signal });
    await until(() => log.read().includes("hang"));
    stop.abort();
    expect((await result).isError).toBe(true);
    await until(() => log.read().includes("cancelled"));
  });

  it("gives a server its own variables, and no other secret", async () => {
    const secrets = new Secrets();
    secrets.add("sk-very-secret");
    const env = { ...process.env, MODEL_KEY: "sk-very-secret", PLAIN: "yes" };
    const t = { ...node(TEST_SERVER, callLog().path), env: { ITS_TOKEN: "its-own-token" } };
    const { call } = await connect({ t }, { env, secrets });
    const values = await Promise.all(["MODEL_KEY", "PLAIN", "ITS_TOKEN"].map((name) => call("t__env", { name })));
    expect(values.map(({ text }) => text)).toEqual(["undefined", "yes", "its-own-token"]);
    expect(secrets.redact("its-own-token")).toBe("[redacted]");
  });

  it("leaves no process behind, and starts none after closing", async () => {
    const { call, close } = await connect({ t: node(TEST_SERVER, callLog().path) });
    const pids = [(await call("t__pid")).text, (await call("t__child")).text];
    await close();
    expect(pids.filter(isAlive)).toEqual([]);
    expect((await call("t__pid")).text).toContain("was not made");
  });

  it("says why a server did not start, and goes on with the others", async () => {
    const { notices, call } = await connect({
      missing: { command: `${tempFolder()}/nothing` },
      broken: node("-e", "console.error('Set the API token'); process.exit(1)"),
      off: { command: "never-started", disabled: true },
      t: node(TEST_SERVER, callLog().path),
    });
    expect(notices.sort()).toEqual([
      expect.stringMatching(/"broken" did not start.*Set the API token/),
      expect.stringMatching(/"missing" did not start.*ENOENT/),
    ]);
    expect((await call("t__odd_name")).text).toBe("underscore");
  });
});

describe("over streamable HTTP", () => {
  it("reports a call whose server died, and joins the restarted server without repeating it", async () => {
    const log = callLog();
    const server = await startHttp(log);
    const { call, tools } = await connect({ t: server.config });
    expect(tools).toHaveLength(10);
    expect((await call("t__die")).text).toContain("outcome is unknown");
    await server.exited;
    expect((await call("t__odd_name")).isError).toBe(true);
    await startHttp(log, server.port);
    expect((await call("t__odd_name")).text).toBe("underscore");
    expect(log.read()).toEqual(["die", "odd_name"]);
  });

  it("keeps a refused token out of the notice", async () => {
    const { config } = await startHttp(callLog());
    const { notices } = await connect({ t: { ...config, headers: { Authorization: "Bearer wrong-token" } } });
    expect(notices).toEqual([expect.stringMatching(/Bad \[redacted\].*HTTP 403/)]);
  });
});
