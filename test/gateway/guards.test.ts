import { mkdirSync, writeFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { nestsDeeperThan } from "../../src/core/json.ts";
import { findToken } from "../../src/gateway/token.ts";
import { DEEPEST_BODY, isTooDeep } from "../../src/http/body.ts";
import { clientOf, folder, serve, TOKEN } from "./harness.ts";

/** `fetch` will not send a Host of its own, nor a path as it is written. */
function raw(url: string, path: string, headers: Record<string, string> = {}, method = "GET", body = "") {
  return new Promise<IncomingMessage>((resolve, reject) => {
    const sent = request(
      url,
      { path, method, headers: { authorization: `Bearer ${TOKEN}`, ...headers } },
      (response) => {
        resolve(response.resume());
        sent.destroy();
      },
    );
    sent.on("error", reject).write(body);
  });
}

test("every route that the OpenAPI document marks needs the token, and only two do not", async () => {
  const { url } = await serve([]);
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const open = [];
  for (const [path, methods] of Object.entries<Record<string, { security: [] }>>(paths)) {
    for (const [method, { security }] of Object.entries(methods)) {
      if (security.length === 0) open.push(path);
      for (const authorization of ["", `Bearer ${TOKEN}x`, `Basic ${TOKEN}`]) {
        const response = await fetch(url + path.replace("{id}", "x"), { method, headers: { authorization } });
        expect([path, response.status]).toEqual([path, security.length ? 401 : 200]);
      }
    }
  }
  expect(open).toEqual(["/healthz", "/openapi.json"]);
  for (const path of ["/metrics/", "/%761/keys", "/v1/keys/", `/v1/keys?token=${TOKEN}`]) {
    expect([path, (await clientOf(url, "wrong").send(path)).status]).toEqual([path, 401]);
  }
});

test("the Host must be loopback, or configured", async () => {
  const { url } = await serve([], { config: { gateway: { allowedHosts: ["Agents.Example:8443"] } } });
  const statusFor = async (host: string) => (await raw(url, "/v1/keys", { host })).statusCode;
  for (const host of ["localhost:1", "127.0.0.1", "[::1]:80", "agents.example"]) {
    expect(await statusFor(host)).toBe(200);
  }
  for (const host of ["other.example", "127.0.0.1.other.example", "192.0.2.1"]) expect(await statusFor(host)).toBe(403);
});

test("the Origin must be our own, or configured; only a configured one gets CORS", async () => {
  const { url } = await serve([], { config: { gateway: { corsOrigins: ["https://app.example/"] } } });
  const answerTo = async (origin: string, method = "GET") => {
    const { statusCode, headers } = await raw(url, "/v1/keys", { origin }, method);
    return [statusCode, headers["access-control-allow-origin"]];
  };
  expect(await answerTo(url)).toEqual([200, undefined]);
  expect(await answerTo("https://app.example")).toEqual([200, "https://app.example"]);
  expect(await answerTo("https://app.example", "OPTIONS")).toEqual([204, "https://app.example"]);
  for (const origin of ["https://other.example", "null", "http://127.0.0.1:1"]) {
    expect(await answerTo(origin)).toEqual([403, undefined]);
  }
});

test.each([
  [{ cwd: "/" }, /cwd is an unknown key/],
  [{ baseUrl: "http://127.0.0.1:1" }, /baseUrl is an unknown key/],
  [{ apiKey: "x" }, /apiKey is an unknown key/],
  [{ tools: { approval: "allow" } }, /tools is an unknown key/],
  [{ limits: { maxSteps: 501 } }, /limits.maxSteps must be at most 500/],
  [{ limits: { maxSteps: null } }, /limits.maxSteps must be at most 500/],
  [{ retries: { maxAttempts: 9999 } }, /retries.maxAttempts must be at most/],
  [{ timeouts: { toolMs: 1e9 } }, /timeouts.toolMs must be at most/],
  [{ lane: "mine" }, /lane must be one of/],
  [{ model: "ollama/qwen3" }, /one of these providers: scripted/],
  [{ images: ["/etc/hostname"] }, /images\[0\] must be/],
  [{ sessionId: "x".repeat(201) }, /1 to 200 characters/],
  [{ prompt: " " }, /prompt must be text that is not empty/],
  [{ promt: "x" }, /Did you mean "prompt"/],
])("a run cannot ask for %j", async (more, message) => {
  const { call } = await serve([]);
  const { status, body } = await call("/v1/runs", { prompt: "Go.", ...more });
  expect([status, body.error.message]).toEqual([400, expect.stringMatching(message)]);
});

test("a run can tighten a limit", async () => {
  const { submit, result } = await serve(() => ({ calls: [{ name: "note" }] }));
  expect(await result(await submit("Go.", { limits: { maxSteps: 2 } }))).toMatchObject({ reason: "budget", steps: 2 });
});

test("a body that is too large is refused before it has all come", async () => {
  const { url } = await serve([], { config: { gateway: { maxBodyBytes: 1000 } } });
  expect((await raw(url, "/v1/runs", { "content-length": "1001" }, "POST", "{")).statusCode).toBe(413);
  expect((await raw(url, "/v1/runs", {}, "POST", " ".repeat(1001))).statusCode).toBe(413);
});

test("bad bodies, paths and methods get clear errors", async () => {
  const { call } = await serve([]);
  const problem = async (...sent: Parameters<typeof call>) => {
    const { status, body } = await call(...sent);
    return `${status} ${body.error.message}`;
  };
  expect(await problem("/v1/runs", "[".repeat(1_000_000))).toMatch(/^400 .*at most 64 deep/);
  expect(await problem("/v1/runs", "{prompt")).toMatch(/^400 .*not valid JSON/);
  expect(await problem("/v1/runs", "null")).toMatch(/^400 The body must be an object/);
  expect(await problem("/v1/keys/reset")).toMatch(/^405 .*POST/);
  expect(await problem("/v1/runs/x?waitMs=soon")).toMatch(/^400 .*waitMs must be a whole number/);
  for (const path of ["/v1/runs/x", "/v1/runs/..%2Ftoken/events", "/v1/sessions/x", "/v1/nothing"]) {
    expect(await problem(path)).toMatch(/^404/);
  }
});

test("a body in UTF-16, as PowerShell saves one, is read", async () => {
  const { call } = await serve(["Hello."]);
  expect((await call("/v1/runs", Buffer.from('\ufeff{"prompt":"Hi"}\r\n', "utf16le"))).status).toBe(202);
});

test("depth is measured in the text as it is in the value", () => {
  const wrapped = fc.tuple(fc.jsonValue(), fc.integer({ min: 58, max: 66 }), fc.stringMatching(/^[[\]{}"\\a]*$/));
  const holds = fc.property(wrapped, ([inner, levels, key]) => {
    const value = Array.from({ length: levels }).reduce((value) => ({ [key]: value }), inner);
    expect(isTooDeep(JSON.stringify(value))).toBe(nestsDeeperThan(value, DEEPEST_BODY));
  });
  fc.assert(holds, { seed: 1 });
});

test("the console's files are served under a strict policy, and nothing beside them", async () => {
  const dir = folder();
  mkdirSync(join(dir, "web/assets"), { recursive: true });
  for (const name of ["web/index.html", "web/assets/app-1.js", "private.js"]) writeFileSync(join(dir, name), name);
  const { url } = await serve([], { consoleDir: join(dir, "web") });
  const page = await fetch(url);
  expect(await page.text()).toBe("web/index.html");
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  expect((await fetch(`${url}/assets/app-1.js`)).headers.get("content-type")).toMatch(/^text\/javascript/);
  for (const path of ["/../private.js", "/%2e%2e/private.js", "/assets/..%2f..%2fprivate.js", "/..\\private.js"]) {
    expect([400, 404]).toContain((await raw(url, path)).statusCode);
  }
});

test("the token is made once, and read however it was saved", async () => {
  const dir = join(folder(), "state");
  const [a, b] = await Promise.all([findToken(dir, {}), findToken(dir, {})]);
  expect(a).toEqual({ value: expect.stringMatching(/^[\w-]{43}$/), file: join(dir, "token") });
  expect(b).toEqual(a);
  writeFileSync(join(dir, "token"), Buffer.from("\ufeffmy-own-token\r\n", "utf16le"));
  expect((await findToken(dir, {})).value).toBe("my-own-token");
  expect(await findToken(dir, { KEELSON_TOKEN: " given\n" })).toEqual({ value: "given" });
});
