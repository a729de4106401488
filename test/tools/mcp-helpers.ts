import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { onTestFinished } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { systemClock } from "../../src/core/clock.ts";
import { Secrets } from "../../src/core/secrets.ts";
import { signInFiles } from "../../src/store/file/private-file.ts";
import { McpServers } from "../../src/tools/mcp/index.ts";
import { callTool, tempFolder } from "./helpers.ts";

export const node = (...args) => ({ command: process.execPath, args });
export const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
export const EVERYTHING = beside("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js");

export async function connect(
  written,
  { env = process.env, secrets = new Secrets(), home = tempFolder(), waitsOf } = {},
) {
  const notices = [];
  const settings = await resolveConfig({ mcpServers: written }, {});
  for (const secret of settings.secrets.values) secrets.add(secret);
  const signInFile = signInFiles(home);
  const servers = new McpServers(settings.mcpServers, { secrets, env, clock: systemClock, signInFile, waitsOf });
  const close = () => servers.close();
  onTestFinished(close);
  const offer = await servers.offer(Object.keys(written), (text) => notices.push(text));
  const tool = (name) => offer.tools.find((candidate) => candidate.name === name);
  const call = (name, args = {}, changes = {}) => callTool(tool(name), args, { progress() {}, ...changes });
  return { ...offer, names: offer.tools.map(({ name }) => name), servers, close, notices, secrets, tool, call };
}

/** Serves a function from Request to Response on loopback, and gives its origin. */
export async function listen(fetch) {
  const server = serve({ fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false });
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** The reference server has no option for its address, so `listen` is held to a free port on loopback. */
const ON_LOOPBACK = `
  import { Server } from "node:net";
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port));
  };`;

export async function startEverything(transport) {
  const preload = `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  const stdio = ["ignore", "ignore", "ignore", "ipc"];
  const child = spawn(process.execPath, ["--import", preload, EVERYTHING, transport], { stdio, env: {} });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  return { url: `http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}`, child };
}

/** A server of the handshake's era, which gives these results by method as they are. */
export function listenRaw(results, capabilities = { tools: {} }) {
  return listen(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const hello = { protocolVersion: params?.protocolVersion, capabilities, serverInfo: { name: "raw", version: "1" } };
    const result = method === "initialize" ? hello : results[method]?.(params);
    return result ? Response.json({ jsonrpc: "2.0", id, result }) : new Response("Oops", { status: 500 });
  });
}
