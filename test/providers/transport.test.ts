import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import { classifyProviderError } from "@keelson/policy";
import { describe, expect, onTestFinished, test } from "vitest";
import { callModel } from "../../src/providers/call.ts";
import { proxyFor } from "../../src/providers/proxy.ts";
import { createHttpTransport } from "../../src/providers/transport.ts";
import { frames, listen, modelOf, requestOf, STREAMS, serve, streamOf, watcher } from "./support.ts";

const healthy = (res) => res.end(streamOf("openai-chat"));
const reasonOf = (outcome) => classifyProviderError(outcome.error).reason;

test("one socket serves step after step", async () => {
  const { ask, requests } = await serve(healthy);
  for (let step = 0; step < 3; step++) await ask().then(nextTurn);
  expect(requests).toHaveLength(3);
  expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1);
});

test("a request names its host and its length, and the config's headers outrank the URL's", async () => {
  const { ask, host, requests } = await serve(healthy);
  await ask("anthropic", watcher(), { baseUrl: `http://me:secret@${host}` });
  await ask("anthropic", watcher(), { headers: { Host: "models.invalid", "Content-Length": "1" } });
  expect(requests.map(({ headers }) => headers)).toMatchObject([
    { host, authorization: `Basic ${btoa("me:secret")}`, "content-length": `${Buffer.byteLength(requests[0].body)}` },
    { host: "models.invalid", "content-length": `${Buffer.byteLength(requests[0].body)}` },
  ]);
});

test("a header value cannot start another header", async () => {
  const { ask, requests } = await serve(healthy);
  const { error } = await ask("openai-chat", watcher(), { headers: { "x-team": "a\r\nx-admin: yes" } });
  expect(error.body).toContain("x-team");
  expect(requests).toEqual([]);
});

test("the end marker is enough, and a response that stays open after it is closed", async () => {
  const { ask, requests } = await serve((res) => res.write(streamOf("anthropic")));
  expect((await ask("anthropic")).reply.finish).toBe("stop");
  await once(requests[0].socket, "close");
});

test("a reset after the request has arrived is reported, not resent", async () => {
  const { ask, requests } = await serve((res, count) => (count === 2 ? res.socket.resetAndDestroy() : healthy(res)));
  await ask().then(nextTurn);
  expect(reasonOf(await ask())).toBe("timeout");
  expect(requests).toHaveLength(2);
});

test("a socket that died while idle is replaced in silence", async () => {
  const { ask, requests } = await serve(healthy);
  await ask().then(nextTurn);
  requests[0].socket.resetAndDestroy();
  expect(await ask()).toHaveProperty("reply");
  expect(requests).toHaveLength(2);
});

test.each(["dropped", "aborted"])("a stream that is %s is an error that keeps its usage", async (how) => {
  const { ask, requests } = await serve((res) => res.write(frames(STREAMS.anthropic.events.slice(0, 3)).join("")));
  const controller = new AbortController();
  const onReasoning = () => (how === "dropped" ? requests[0].socket.destroy() : controller.abort());
  expect(await ask("anthropic", { ...watcher(controller.signal), onReasoning })).toEqual({
    error: { body: expect.stringMatching(/aborted/) },
    usage: { input: 10, output: 1, cacheRead: 20, cacheWrite: 0 },
  });
  if (!requests[0].socket.destroyed) await new Promise((resolve) => requests[0].socket.on("close", resolve));
});

test("an HTTP error keeps its status, headers and body", async () => {
  const { ask } = await serve((res) => res.writeHead(429, { "Retry-After": "3" }).end("Slow down"));
  expect((await ask()).error).toMatchObject({ status: 429, headers: { "retry-after": "3" }, body: "Slow down" });
});

test("a refused connection is an error with no status", async () => {
  const { ask, server } = await serve(healthy);
  await once(server.close(), "close");
  expect((await ask()).error).toEqual({ body: expect.stringContaining("ECONNREFUSED") });
});

test("a redirect is followed only within its origin", async () => {
  const other = await serve(healthy);
  const locations = ["/v2/moved", `http://${other.host}/v1`];
  const { ask, requests } = await serve((res, count) => res.writeHead(307, { location: locations[count - 1] }).end());
  expect((await ask()).error).toMatchObject({ status: 307, body: expect.stringContaining("baseUrl") });
  expect(requests[1]).toMatchObject({ url: "/v2/moved", body: requests[0].body });
  expect(other.requests).toEqual([]);
});

test("sign sees the exact request, and may return headers or set them", async () => {
  const { ask, requests } = await serve(healthy);
  const sign = async ({ headers, body }) => {
    headers["X-Set"] = "1";
    return { "X-Length": String(body.length) };
  };
  await ask("openai-chat", watcher(), { sign });
  expect(requests[0].headers).toMatchObject({ "x-set": "1", "x-length": String(requests[0].body.length) });
});

test("a key that cannot be a header counts as a bad key", async () => {
  expect(reasonOf(await callModel(requestOf("gemini", { key: "abc…def" }), watcher(), undefined))).toBe("auth");
});

describe("proxies", () => {
  async function through(variable, baseUrl) {
    const seen = [];
    const proxy = createServer((req, res) => seen.push(req) && healthy(res));
    proxy.on(
      "connect",
      (req, socket) => seen.push(req) && socket.end("HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n"),
    );
    const transport = createHttpTransport({ [variable]: `http://me:p%40ss@${await listen(proxy)}` });
    onTestFinished(() => transport.close());
    const outcome = await callModel(requestOf(modelOf("openai-chat", { baseUrl })), watcher(), transport);
    return { outcome, request: seen[0] };
  }
  const credentials = { "proxy-authorization": `Basic ${btoa("me:p@ss")}` };

  test("plain HTTP is handed to the proxy", async () => {
    const { outcome, request } = await through("http_proxy", "http://models.invalid/v1");
    expect(outcome).toHaveProperty("reply");
    expect(request.url).toBe("http://models.invalid/v1/chat/completions");
    expect(request.headers).toMatchObject({ host: "models.invalid", ...credentials });
  });

  test("HTTPS asks for a tunnel, and the proxy never sees the key", async () => {
    const { outcome, request } = await through("HTTPS_PROXY", "https://models.invalid/v1");
    expect(outcome.error.status).toBe(502);
    expect(request.url).toBe("models.invalid:443");
    expect(request.headers).toMatchObject(credentials);
    expect(request.headers).not.toHaveProperty("authorization");
  });

  test.each([
    ["https://api.a.example", "", true],
    ["https://api.a.example", "b.example, .A.example", false],
    ["https://api.a.example", "*", false],
    ["https://data.example", "a.example", true],
    ["https://a.example", "a.example:443", false],
    ["https://a.example", "a.example:8443", true],
    ["https://10.1.2.3", "10.0.0.0/8", false],
    ["https://11.1.2.3", "10.0.0.0/8", true],
    ["https://localhost:1", "", false],
    ["https://[::1]:1", "", false],
    ["http://a.example", "", false],
  ])("%s with NO_PROXY=%j is proxied: %s", (url, NO_PROXY, proxied) => {
    expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy:3128", NO_PROXY }) !== undefined).toBe(proxied);
  });
});

describe("an adapter of the user's", () => {
  const run = (adapter, observer = watcher()) =>
    callModel(requestOf(modelOf("mine/m", { adapter })), observer, undefined);

  test("has its reply and usage put in order", async () => {
    const content = [{ type: "toolCall", name: "f", arguments: { a: 1 } }];
    expect(await run(async () => ({ reply: { content }, usage: { input: 3, output: Number.NaN } }))).toEqual({
      reply: { content: [{ type: "toolCall", id: "", name: "f", arguments: '{"a":1}' }], finish: "stop" },
      usage: { input: 3, output: 0, cacheRead: 0, cacheWrite: 0 },
    });
  });

  test.each([undefined, {}, { reply: { content: [7] } }, { reply: { content: [], finish: "done" } }])(
    "may not return %j",
    async (outcome) => {
      expect((await run(async () => outcome)).error).toMatchObject({
        status: 400,
        body: expect.stringContaining('"mine"'),
      });
    },
  );

  test("may throw, with a status", async () => {
    const outcome = await run(() => Promise.reject(Object.assign(new Error("Busy"), { status: 429 })));
    expect(outcome).toEqual({ error: { status: 429, body: "Busy" } });
  });

  test("is left behind and silenced when it ignores an abort", async () => {
    const controller = new AbortController();
    const observer = watcher(controller.signal);
    const given = [];
    const outcome = run((_, { onText }) => new Promise(() => given.push(onText)), observer);
    await expect.poll(() => given).toHaveLength(1);
    controller.abort();
    expect(await outcome).toHaveProperty("error");
    given[0]("too late");
    expect(observer.seen.text).toBe("");
  });
});
