// Signs in with the real command, against an authorization server whose refresh tokens work once.

import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, it, onTestFinished } from "vitest";
import { CLI, setUp as setUpCli } from "../cli/harness.ts";
import { tempFolder, until } from "./helpers.ts";
import { connect, listen } from "./mcp-helpers.ts";
import { shop } from "./mcp-shop.mjs";

async function setUp(extra = {}) {
  const state = { issued: 0, registered: 0, access: "", refresh: "", asked: {}, sawKey: false };
  const handler = createMcpHandler(() => shop());
  const grants = {
    authorization_code: (form) => hash("sha256", form.code_verifier, "base64url") === state.asked.code_challenge,
    refresh_token: (form) => form.refresh_token === state.refresh,
  };
  const routes = {
    "/.well-known/oauth-authorization-server": () =>
      Response.json({
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        registration_endpoint: `${issuer}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      }),
    "/register": async (request) => Response.json({ ...(await request.json()), client_id: `id-${++state.registered}` }),
    "/authorize"(request) {
      state.asked = Object.fromEntries(new URL(request.url).searchParams);
      return Response.redirect(`${state.asked.redirect_uri}?code=the-one-code&state=${state.asked.state}`);
    },
    async "/token"(request) {
      const form = Object.fromEntries(new URLSearchParams(await request.text()));
      state.client = request.headers.get("authorization");
      if (!grants[form.grant_type](form)) return Response.json({ error: "invalid_grant" }, { status: 400 });
      state.issued += 1;
      Object.assign(state, { access: `access-token-${state.issued}`, refresh: `refresh-token-${state.issued}` });
      return Response.json({ token_type: "Bearer", access_token: state.access, refresh_token: state.refresh });
    },
  };
  const issuer = await listen((request) => {
    state.sawKey ||= request.headers.has("x-api-key");
    return routes[new URL(request.url).pathname]?.(request) ?? new Response("", { status: 404 });
  });
  const url = await listen((request) => {
    if (request.url.endsWith("/about")) return Response.json({ resource: url, authorization_servers: [issuer] });
    if (request.headers.get("authorization") === `Bearer ${state.access}`) return handler.fetch(request);
    const challenge = `Bearer resource_metadata="${url}/about", scope="stock"`;
    return new Response("", { status: 401, headers: { "www-authenticate": challenge } });
  });

  const home = tempFolder();
  const mcpServers = { s: { url, headers: { "x-api-key": "only-for-the-server" }, ...extra } };
  writeFileSync(`${home}/keelson.json`, JSON.stringify({ mcpServers }));
  async function keelson(action, browse = (page) => fetch(page)) {
    const env = { HOME: home };
    const child = spawn(
      process.execPath,
      [CLI, "mcp", action, "s", "--config", `${home}/keelson.json`, "--state-dir", home],
      { env },
    );
    onTestFinished(() => void child.kill());
    const closed = once(child, "close");
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    await until(() => output.includes("paste") || child.exitCode !== null);
    if (output.includes("paste")) await browse(/http\S+/.exec(output)[0], child.stdin);
    return { code: (await closed)[0], output };
  }
  return { state, home, mcpServers, keelson, join: () => connect(mcpServers, { home }) };
}

const stock = async ({ call }) => (await call("s__stock", { region: "north" })).text;

it("signs in, renews an expired token once for all who share it, and signs out", async () => {
  const { state, home, keelson, join } = await setUp();
  expect((await join()).notices).toEqual([expect.stringContaining('Run "keelson mcp login s"')]);
  expect(state.registered).toBe(0);

  const { code, output } = await keelson("login");
  expect([code, state.asked.scope]).toEqual([0, "stock"]);
  expect(output).not.toMatch(/-token-|the-one-code/);
  for (const name of readdirSync(`${home}/mcp`)) expect(statSync(`${home}/mcp/${name}`).mode & 0o77).toBe(0);

  const [first, second] = [await join(), await join()];
  state.access = "expired";
  expect(await Promise.all([first, second].map(stock))).toEqual(["3 in north", "3 in north"]);
  expect([state.issued, state.sawKey]).toEqual([2, false]);
  expect(first.secrets.redact(`${state.access} ${state.refresh}`)).toBe("[redacted] [redacted]");

  await keelson("logout");
  expect(await stock(first)).toMatch(/^The call was not made.*keelson mcp login s/);
});

it("takes a pasted address and a registered client, and says when the sign-in was revoked", async () => {
  const { state, keelson, join } = await setUp({ oauth: { clientId: "mine", clientSecret: "my-own-secret" } });
  const { code, output } = await keelson("login", async (page, stdin) => {
    const address = (await fetch(page, { redirect: "manual" })).headers.get("location");
    stdin.write(`${address.slice(0, -5)}\n ${address}\r\n`);
  });
  expect([code, output]).toEqual([0, expect.stringContaining("does not belong to this sign-in")]);
  expect([state.registered, state.client]).toEqual([0, `Basic ${btoa("mine:my-own-secret")}`]);
  const joined = await join();
  Object.assign(state, { access: "revoked", refresh: "revoked" });
  expect(await stock(joined)).toMatch(/not made.*could not be renewed.*keelson mcp login s/);
});

it("reports a refusal, and stores nothing", async () => {
  const { home, keelson } = await setUp();
  const { code, output } = await keelson("login", (page) => {
    const asked = new URL(page).searchParams;
    return fetch(`${asked.get("redirect_uri")}?error=access_denied&state=${asked.get("state")}`);
  });
  expect([code, output, readdirSync(home)]).toEqual([1, expect.stringContaining("access_denied"), ["keelson.json"]]);
});

it("uses the sign-in of the state folder that a run or the doctor is given", async () => {
  const { home, mcpServers, keelson } = await setUp({ required: true });
  await keelson("login");
  const cli = await setUpCli(() => "Done", { config: { mcpServers } });
  const codes = [
    ["run", "x"],
    ["run", "x", "--state-dir", home],
    ["doctor", "--state-dir", home],
  ].map(async (args) => (await cli.keelson(args)).code);
  expect(await Promise.all(codes)).toEqual([2, 0, 0]);
});
